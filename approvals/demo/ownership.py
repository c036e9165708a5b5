"""Tells the demo's own folder and database from any other. The checks only read, and need no Django settings."""

from pathlib import Path
from urllib.parse import urlsplit

import psycopg
import yaml
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from approvals.site import data_folder
from audit import keys
from audit.proof import canonical

# What may be in a folder before its first demo: settings, and programs from bin/setup.
_ALLOWED_IN_NEW_FOLDER = ("*.yaml", "*-conda", "*-debian", "lost+found")
_TABLES = "SELECT tablename FROM pg_tables WHERE schemaname NOT IN ('pg_catalog', 'information_schema')"


class CannotStart(Exception):
    pass


def require_folder(directory: Path) -> None:
    """Passes a demo's folder, or a new one."""
    try:
        usable = is_demo_folder(directory) or _is_new(directory)
    except OSError as error:
        raise CannotStart(
            f"The folder {directory} cannot be used: {error.strerror}. Choose another --data-dir."
        ) from None
    if not usable:
        raise CannotStart(
            f"The demo did not make {directory}, which may be a real console's. Nothing was changed. "
            "Name a new or empty folder with --data-dir."
        )


def is_demo_folder(directory: Path) -> bool:
    # The lock alone proves nothing: the first release left one in any folder that it was pointed at.
    if not (directory / data_folder.DEMO_LOCK).exists():
        return False
    if not (directory / data_folder.SETTINGS_FILE).exists():
        return not _has_log(directory)  # a first start that ended early
    settings = _settings(directory)
    origin = urlsplit(settings.get("COUNTERSIGN_ORIGIN", ""))
    return "COUNTERSIGN_SANDBOX_BANK" in settings and (origin.scheme, origin.hostname) == ("http", "localhost")


def require_database(directory: Path, url: str | None) -> None:
    """Passes the database of the demo in this folder, or an empty one for a new demo. None is its private one."""
    if url is None or _is_private(directory, url):
        if _has_log(directory) and not (directory / "postgres/data").exists():
            raise CannotStart(
                f"The demo in {directory} keeps its database elsewhere. Nothing was changed. "
                "Set DATABASE_URL as before, or name a new folder with --data-dir."
            )
        return
    try:
        # The defaults are those of settings.py, so that this is the database that Django would open.
        parameters = {"dbname": "countersign", "connect_timeout": 5, **conninfo_to_dict(url)}
        with psycopg.connect(make_conninfo("", **parameters)) as database:
            _check_contents(database, directory, is_recorded=_settings(directory).get("DATABASE_URL") == url)
    except psycopg.Error as error:
        raise CannotStart(f"The database at DATABASE_URL cannot be used: {error}") from None


def _check_contents(database: psycopg.Connection, directory: Path, *, is_recorded: bool) -> None:
    tables = {name for (name,) in database.execute(_TABLES)}
    if "audit_entry" in tables and database.execute("SELECT FROM audit_entry LIMIT 1").fetchall():
        if not _was_seeded(database, directory):
            raise CannotStart(
                f"The database at DATABASE_URL belongs to another console than the demo in {directory}. "
                "Nothing was changed. Unset DATABASE_URL, and the demo runs a database of its own."
            )
    elif tables and not is_recorded:  # if it is recorded, they are from a first start that ended early
        raise CannotStart(
            "The database at DATABASE_URL has tables that the demo did not make. Nothing was changed. "
            "Name an empty one, or unset DATABASE_URL, and the demo runs a database of its own."
        )
    elif _has_log(directory):
        raise CannotStart(
            f"The database at DATABASE_URL is not the one that the demo in {directory} has used. "
            "Nothing was changed. Start it on that one, or name a new folder with --data-dir."
        )


def _was_seeded(database: psycopg.Connection, directory: Path) -> bool:
    """Only a demo has an agent's token that is derived from its folder's secret. The row outlasts a revocation."""
    secret = keys.derive(bytes.fromhex(data_folder.read_secret(directory, "names")), "demo", "payables-agent")
    digest = canonical.digest(f"cs_{secret}".encode())
    return bool(database.execute("SELECT FROM identity_token WHERE digest = %s", [digest]).fetchall())


def _is_private(directory: Path, url: str) -> bool:
    try:
        host = str(conninfo_to_dict(url).get("host", ""))
    except psycopg.ProgrammingError:  # its message would quote the password
        raise CannotStart("DATABASE_URL must look like postgresql://USER:PASSWORD@HOST/NAME.") from None
    return host.startswith("/") and Path(host).resolve() == directory.resolve() / "postgres/data"


def _is_new(directory: Path) -> bool:
    if not directory.exists():
        return True
    if not all(any(map(path.match, _ALLOWED_IN_NEW_FOLDER)) for path in directory.iterdir()):
        return False
    if not (path := directory / "executors.yaml").exists():
        return True
    try:
        bank = (yaml.safe_load(path.read_bytes()) or {}).get("bank", {})
        return set(bank) <= {"timeout", "calls_at_once"}  # the demo would replace anything else
    except yaml.YAMLError, AttributeError, TypeError:
        raise CannotStart(f"{path} must be YAML that maps each executor's name to its settings.") from None


def _has_log(directory: Path) -> bool:
    return any((directory / name).exists() for name in ("authority", "checkpoint"))


def _settings(directory: Path) -> dict[str, str]:
    path = directory / data_folder.SETTINGS_FILE
    lines = path.read_text(encoding="utf-8", errors="replace").splitlines() if path.exists() else []
    return dict(line.split("=", 1) for line in lines if "=" in line)
