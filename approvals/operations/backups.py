"""A backup is one tar file: a dump of the database, attachments included, the data folder and the state store."""

import os
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

from django.conf import settings
from django.db import connection
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from approvals.execution import journal
from approvals.identity import authority
from approvals.operations import queries, state_copy
from audit import checkpoints, state, stores
from audit.stores.folder import FolderStore

_DUMP = "database"
_LOCK_SECONDS = 60
_IDENTITY = ("secrets/names", "secrets/log-origin")
_ROTATED = ("secrets/console", "secrets/log-key")


class BackupError(Exception):
    pass


def create(target: Path) -> None:
    """Safe while the console runs."""
    if target.exists():
        raise BackupError(f"{target} exists already. Choose another name.")
    if not target.parent.is_dir():
        raise BackupError(f"There is no folder {target.parent}.")
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        copy = Path(scratch)
        # The queues are left out: lost messages are sent again, and they belong to whichever role runs Celery.
        _run("pg_dump", "--format=custom", "--exclude-schema=pgmq", f"--file={copy / _DUMP}")
        # After the dump, so that the folder knows of all that the dump does.
        (copy / "secrets").mkdir()
        with checkpoints.locked(seconds=_LOCK_SECONDS):
            for name in _settings_in(settings.DATA_DIR):
                shutil.copyfile(state.path(name), copy / name)
            state_copy.export(stores.current(), copy)
        # One generation ahead of the dump, so that it counts as restored even in a folder that knows nothing newer.
        generation = int(authority.version().partition(" ")[0])
        (copy / authority.SUBJECT).write_text(
            str(max(generation, stores.current().read_counter(authority.SUBJECT)) + 1)
        )
        files = sorted(path for path in copy.rglob("*") if path.is_file())
        with tarfile.open(draft := copy / "draft", "w") as archive:
            for path in files:
                path.chmod(0o600)
                archive.add(path, str(path.relative_to(copy)))
        _move_into_place(draft, target)


def restore(source: Path) -> None:
    """Into an empty database. The folder comes first, so that no crash leaves the database without its warning."""
    if connection.introspection.table_names():
        raise BackupError("The database is not empty. Restore into a new one, and keep the old one until all is well.")
    settings.DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=settings.DATA_DIR) as scratch:
        copy = Path(scratch)
        _unpack(source, copy)
        _merge(copy)
        queries.install_broker_schema()
        _run("pg_restore", "--single-transaction", "--no-owner", "--no-privileges", str(copy / _DUMP))


def _settings_in(folder: Path) -> list[str]:
    """Not console.env: it would point a restored copy at the original's database."""
    patterns = ("secrets/*", "*.yaml", f"{checkpoints.HAND_OVER}*")
    return [str(path.relative_to(folder)) for pattern in patterns for path in folder.glob(pattern) if path.is_file()]


def _unpack(source: Path, copy: Path) -> None:
    try:
        with tarfile.open(source, "r:") as archive:
            for member in archive:
                is_inside = (copy / member.name).resolve().is_relative_to(copy.resolve())
                if not is_inside or not (member.isfile() or member.isdir()):
                    raise BackupError(f"{source} is not a backup: {member.name!r} is no plain file inside it.")
            archive.extractall(copy, filter="data")
    except tarfile.TarError as error:
        raise BackupError(f"{source} is damaged, or is not a backup: {error}") from None
    if missing := [name for name in (_DUMP, *_IDENTITY, *_ROTATED, authority.SUBJECT) if not (copy / name).is_file()]:
        raise BackupError(f"{source} is not a whole backup: it lacks {', '.join(missing)}.")


def _merge(copy: Path) -> None:
    """Adds to the data folder what it lacks, and takes nothing from it."""
    if _differs(copy, _IDENTITY):
        raise BackupError(f"{settings.DATA_DIR} holds the keys of another console. Restore into a new folder.")
    if _differs(copy, _ROTATED):
        raise BackupError(
            f"A rotation lies between this backup and {settings.DATA_DIR}. "
            f"Restore into a new folder, with a copy of the file {journal.FILE} in it."
        )
    try:
        with checkpoints.locked(seconds=_LOCK_SECONDS):
            state_copy.merge_records(FolderStore(copy), stores.current())
    except state_copy.Diverged:
        raise BackupError(f"The log in {stores.current()} has gone another way than this backup's.") from None
    state.path("secrets").mkdir(mode=0o700, exist_ok=True)
    for name in _settings_in(copy):
        if not state.path(name).exists():
            _move_into_place(copy / name, state.path(name))
    state_copy.merge_counters(FolderStore(copy), stores.current())


def _differs(copy: Path, names: tuple[str, ...]) -> bool:
    here = [name for name in names if state.path(name).exists()]
    return any(not state.path(name).read_bytes().startswith((copy / name).read_bytes()) for name in here)


def _move_into_place(draft: Path, target: Path) -> None:
    draft.chmod(0o600)
    with draft.open("rb") as file:
        os.fsync(file.fileno())
    draft.replace(target)


def _run(name: str, *arguments: str) -> None:
    if not (program := shutil.which(name, path=os.environ.get("COUNTERSIGN_POSTGRES_BIN"))):
        raise BackupError(
            f"{name} was not found. Install PostgreSQL's client programs, or set COUNTERSIGN_POSTGRES_BIN."
        )
    given = conninfo_to_dict(settings.DATABASE_URL)
    # Any user can read a command line.
    password = {"PGPASSWORD": str(given.pop("password"))} if "password" in given else {}
    command = [program, "--no-password", f"--dbname={make_conninfo('', **given)}", *arguments]
    done = subprocess.run(command, env=os.environ | password, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise BackupError(done.stderr.strip().partition("\nDETAIL")[0].partition("\nCONTEXT")[0])
