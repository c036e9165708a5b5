"""The private server's data folder: who owns it, how clients reach it, and what a crash leaves in it."""

import fcntl
import os
import pwd
import re
import secrets
import signal
import socket
import struct
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PORT = 5432
SOCKET = f".s.PGSQL.{PORT}"
# A socket's whole path must fit in 103 bytes, libpq reads a comma as a list of hosts, and pgmq quotes no space.
USABLE_HOST = re.compile(r"[\w./@+-]{1,88}", re.ASCII)
TAKEOVER_SECONDS = 60


@contextmanager
def opened(folder: Path) -> Iterator[int]:
    handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield handle
    finally:
        os.close(handle)


def short_name(data: Path) -> Path:
    """`data` itself, or a link to it that is short enough for the socket inside.

    The link's name is random, so nobody can take it first, and remembered, so the URL lasts.
    It changes only if the link was cleared away and something else now has its name.
    """
    if USABLE_HOST.fullmatch(str(data)):
        return data
    memo = data.with_name("short-name")
    with suppress(OSError):
        link = memo.readlink()
        with suppress(FileExistsError):
            link.symlink_to(data)
        if link.lstat().st_uid == os.geteuid() and link.readlink() == data:
            return link
    # Not TMPDIR, which can be as long as the path that it would stand in for.
    link = Path("/tmp", f"countersign-{secrets.token_hex(12)}")
    link.symlink_to(data)
    memo.unlink(missing_ok=True)
    memo.symlink_to(link)
    return link


def hand_over(data: Path) -> pwd.struct_passwd:
    """Give root's folder, new or copied, to an unprivileged user: PostgreSQL refuses to run as root."""
    with suppress(KeyError):
        if uid := data.stat().st_uid:
            return pwd.getpwuid(uid)
    try:
        user = pwd.getpwnam("postgres")
    except KeyError:
        user = pwd.getpwnam("nobody")
    # The folder itself goes last, so that an interrupted hand-over is repeated.
    for path in (*data.rglob("*"), data):
        os.chown(path, user.pw_uid, user.pw_gid, follow_symlinks=False)
    return user


@contextmanager
def taken_over(data: Path, host: Path) -> Iterator[int]:
    """Stop what an earlier start left running, and give a locked handle for the next server to inherit.

    Every process of a server keeps the handle, so the lock is free only when the last has gone.
    """
    deadline = time.monotonic() + TAKEOVER_SECONDS
    with opened(data) as handle:
        while (orphan := _listener(host)) is not None or not _lock(handle):
            if time.monotonic() > deadline:
                raise TimeoutError("processes of an earlier server are still using the folder")
            if orphan:
                with suppress(ProcessLookupError):
                    os.kill(orphan, signal.SIGINT)
                    os.kill(orphan, signal.SIGCONT)
            time.sleep(0.05)
        # PostgreSQL would believe these if their process id has since gone to another program.
        for stale in ("postmaster.pid", f"{SOCKET}.lock"):
            (data / stale).unlink(missing_ok=True)
        yield handle


def _lock(handle: int) -> bool:
    try:
        fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _listener(host: Path) -> int | None:
    """The process behind the socket, as the kernel knows it: a pid file may name a stranger.

    0 stands for a process in another container.
    """
    with socket.socket(socket.AF_UNIX) as probe:
        probe.settimeout(1)
        try:
            probe.connect(str(host / SOCKET))
            if sys.platform == "linux":
                answer = probe.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
            else:
                answer = probe.getsockopt(0, 2, 4)  # macOS: SOL_LOCAL, LOCAL_PEERPID
        except OSError:
            return None
    return int(struct.unpack_from("i", answer)[0])
