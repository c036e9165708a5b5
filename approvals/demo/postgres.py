"""A PostgreSQL server of our own: a child process, reached only through a socket in its data folder."""

import ctypes
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import quote

import psycopg

from approvals.demo import postgres_folder
from approvals.demo.programs import ProgramMissing, postgres_bin

NAME = "countersign"
LINUX = sys.platform == "linux"
PR_SET_PDEATHSIG = 1
START_SECONDS = 120
STOP_SECONDS = 30
# Written to postgresql.conf, so that a server started by hand is no less private.
CONFIGURATION = f"""
listen_addresses = ''
port = {postgres_folder.PORT}
unix_socket_directories = '.'
max_connections = 200
shared_buffers = 256MB
work_mem = 16MB
max_wal_size = 2GB
random_page_cost = 1.1
jit = off
log_checkpoints = off
"""


class PostgresError(Exception):
    pass


class PrivatePostgres:
    """The caller must be the only user of `directory`: a server found running there is stopped."""

    process: subprocess.Popen[bytes]

    def __init__(self, directory: Path, *, durable: bool = True) -> None:
        self.directory = directory.resolve()
        self.durable = durable
        self.log = self.directory / "postgres.log"
        self._data = self.directory / "data"
        self._locate()

    def start(self) -> None:
        """Return once it accepts connections. On Linux it stops when the calling thread ends."""
        self.stop()
        self._locate()
        try:
            if not self._data.exists():
                self._initialise()
            programs = postgres_bin(int((self._data / "PG_VERSION").read_text()))
            with postgres_folder.taken_over(self._data, self._host) as handle:
                options = [] if self.durable else ["-c", "fsync=off", "-c", "full_page_writes=off"]
                self.process = self._spawn(programs / "postgres", self._data, handle, options)
            self._create_database()
        except (OSError, ValueError, ProgramMissing, psycopg.Error) as error:
            self.stop()
            raise PostgresError(f"PostgreSQL could not start in {self.directory}: {error}") from error
        except BaseException:
            self.stop()
            raise

    def stop(self) -> None:
        if not hasattr(self, "process"):
            return
        # PostgreSQL's fast shutdown, then its immediate one.
        for request in (signal.SIGINT, signal.SIGQUIT, signal.SIGKILL):
            self.process.send_signal(request)
            try:
                self.process.wait(STOP_SECONDS)
            except subprocess.TimeoutExpired:
                continue
            return

    def _locate(self) -> None:
        try:
            self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.directory.chmod(0o700)
            self._host = postgres_folder.short_name(self._data)
        except OSError as error:
            raise PostgresError(f"PostgreSQL cannot use {self.directory}: {error}") from error
        self.url = f"postgresql://{NAME}@/{NAME}?host={quote(str(self._host))}&port={postgres_folder.PORT}"

    def _initialise(self) -> None:
        programs = postgres_bin()
        for abandoned in self.directory.glob("initdb-*"):
            shutil.rmtree(abandoned, ignore_errors=True)
        draft = Path(tempfile.mkdtemp(prefix="initdb-", dir=self.directory))
        options = [
            f"--username={NAME}",
            "--auth-local=trust",
            "--auth-host=reject",
            "--encoding=UTF8",
            "--locale=C",
            f"--lc-ctype={'C.UTF-8' if LINUX else 'en_US.UTF-8'}",
            "--no-instructions",
            *([] if self.durable else ["--no-sync"]),
        ]
        with postgres_folder.opened(draft) as handle:
            self.process = self._spawn(programs / "initdb", draft, handle, options)
        if self.process.wait():
            raise self._failure("initdb failed")
        with (draft / "postgresql.conf").open("a") as file:
            file.write(CONFIGURATION)
            file.flush()
            os.fsync(file.fileno())
        draft.rename(self._data)
        with postgres_folder.opened(self.directory) as handle:
            os.fsync(handle)

    def _spawn(self, program: Path, data: Path, handle: int, options: list[str]) -> subprocess.Popen[bytes]:
        owner = postgres_folder.hand_over(data) if os.geteuid() == 0 else None
        prctl = ctypes.CDLL(None).prctl if LINUX else None
        # Through the open handle the server needs no right to the folders above its own.
        path = f"/proc/self/fd/{handle}" if Path("/proc/self/fd").is_dir() else str(data)
        inherited = {name: os.environ[name] for name in ("PATH", "LD_LIBRARY_PATH") if name in os.environ}
        with self.log.open("ab") as log:
            self._log_start = log.tell()
            return subprocess.Popen(
                [program, "-D", path, *options],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd="/",
                env={**inherited, "LC_ALL": "C", "TZ": "UTC"},
                pass_fds=[handle],
                user=owner.pw_uid if owner else None,
                group=owner.pw_gid if owner else None,
                extra_groups=[] if owner else None,
                preexec_fn=(lambda: prctl(PR_SET_PDEATHSIG, signal.SIGINT)) if prctl else None,
            )

    def _create_database(self) -> None:
        with self._first_connection() as connection:
            if not connection.execute("SELECT 1 FROM pg_database WHERE datname = %s", [NAME]).fetchall():
                connection.execute(f"CREATE DATABASE {NAME}")

    def _first_connection(self) -> psycopg.Connection:
        deadline = time.monotonic() + START_SECONDS
        while self.process.poll() is None:
            try:
                return psycopg.connect(self.url, dbname="postgres", autocommit=True, connect_timeout=5)
            except psycopg.OperationalError as error:
                if time.monotonic() > deadline:
                    raise self._failure(f"PostgreSQL accepts no connection ({error})") from error
                time.sleep(0.02)
        raise self._failure("PostgreSQL stopped while starting")

    def _failure(self, what: str) -> PostgresError:
        with self.log.open("rb") as log:
            log.seek(self._log_start)
            lines = log.read().decode(errors="replace").strip().splitlines()
        return PostgresError("\n".join([f"{what}. The end of {self.log}:", *lines[-10:]]))
