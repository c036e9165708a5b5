"""Starts an operator's program so that it cannot read the console's secrets or change its code.

It may use the network, and the other files that the worker's user may. Where the system cannot enforce this, it is
not run.
"""

import json
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from django.conf import settings

from approvals.core.confinement import Unavailable, launcher

_SECRET_FOLDERS = ("/etc/countersign", "/run/secrets", "/run/credentials", "~/.pgpass", "~/.postgresql")
_NAMING_SECRET_FILES = ("COUNTERSIGN_", "DATABASE_URL", "CELERY_BROKER_URL", "PGPASS")


def start(command: Sequence[str], env: Mapping[str, str], *, home: Path, cwd: str | None) -> subprocess.Popen[bytes]:
    """In a process group of its own, with pipes. If it cannot be confined, it says so on standard error and ends."""
    if sys.platform != "linux":
        raise Unavailable("Confining a command needs Linux. Run the server by itself, and give its url.")
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    code = Path(__file__).resolve().parents[3]
    rules = {
        "command": command,
        "env": {"PATH": os.environ.get("PATH", os.defpath), "HOME": str(home), **env},
        "home": str(home),
        "hidden": _existing(settings.DATA_DIR, *_SECRET_FOLDERS, *_secret_files()),
        "read_only": _existing(code / "approvals", code / "audit", sys.prefix, sys.base_prefix),
    }
    return subprocess.Popen(
        [sys.executable, "-I", "-B", launcher.__file__],
        env={launcher.RULES: json.dumps(rules)},  # not an argument, which any process could read
        cwd=cwd or home,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    )


def _secret_files() -> list[str]:
    return [
        path for name, path in os.environ.items() if name.startswith(_NAMING_SECRET_FILES) and name.endswith("FILE")
    ]


def _existing(*paths: str | Path) -> list[str]:
    expanded = (os.path.expanduser(path) for path in paths if path)  # noqa: PTH111
    return [os.path.realpath(path) for path in expanded if os.path.exists(path)]  # noqa: PTH110
