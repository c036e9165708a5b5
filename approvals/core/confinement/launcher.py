"""Confines its own process, and then becomes the operator's program. It imports nothing of the console's.

Landlock only grants, so to keep one folder back it grants each neighbour of that folder and of the folders above it.
It also keeps the program from reading the memory and environment of any process but its own children.
"""

import ctypes
import errno
import json
import os
import socket
import sys
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

RULES = "COUNTERSIGN_RULES"
_CAPABILITY_VERSION = 0x20080522


def _all_but(excluded: Collection[Path], folder: Path = Path("/")) -> Iterator[Path]:
    with suppress(PermissionError):
        for path in folder.iterdir():
            if path in excluded or path.is_symlink():  # a link counts as what it leads to
                continue
            if any(each.is_relative_to(path) for each in excluded):
                yield from _all_but(excluded, path)
            else:
                yield path


def _restrict_files(home: str, hidden: list[Path], read_only: list[Path]) -> None:
    from landlock import FSAccess, Ruleset

    rules = Ruleset()
    rules.allow(home)
    rules.allow("/", rules=FSAccess.READ_DIR)
    for excluded, access in ((hidden, FSAccess.READ_FILE | FSAccess.EXECUTE), (hidden + read_only, FSAccess.all())):
        for path in _all_but(excluded):
            with suppress(OSError):  # it has just gone, or is of a kind that takes no rule: so it is not granted
                rules.allow(path, rules=access if path.is_dir() else access & FSAccess.all_file())
    rules.apply()


def _drop_capabilities() -> None:
    """For a worker that runs as root. Landlock has already barred gaining any."""
    header, none = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION, 0), (ctypes.c_uint32 * 6)()
    if ctypes.CDLL(None, use_errno=True).capset(header, none):
        raise OSError(ctypes.get_errno(), "Capabilities could not be dropped")


def main() -> None:
    rules = json.loads(os.environ[RULES])
    try:
        import pyseccomp

        calls = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
        # PostgreSQL lets the worker's user in by its Unix socket with no password, and io_uring can open one too.
        is_unix = pyseccomp.Arg(0, pyseccomp.MASKED_EQ, 0xFFFFFFFF, socket.AF_UNIX)
        calls.add_rule(pyseccomp.ERRNO(errno.EACCES), "socket", is_unix)
        calls.add_rule(pyseccomp.ERRNO(errno.ENOSYS), "io_uring_setup")
        _restrict_files(rules["home"], [*map(Path, rules["hidden"])], [*map(Path, rules["read_only"])])
        _drop_capabilities()
        calls.load()
    except Exception as error:
        sys.exit(f"Confining a command needs Landlock (Linux 5.13 or newer) and libseccomp. {error}")
    try:
        os.execvpe(rules["command"][0], rules["command"], rules["env"])
    except OSError as error:
        sys.exit(f"{rules['command'][0]} could not be run: {error.strerror}.")


if __name__ == "__main__":
    main()
