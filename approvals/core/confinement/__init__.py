"""Runs a Python script on untrusted input, in a process that can reach neither the console's secrets nor the network.

The script gets its input and its output, and may read installed libraries. It has no environment, and cannot write a
file, open a socket, start a process or thread, or signal one. Where the system cannot enforce that, it is not run.
"""

import json
import os
import resource
import site
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterable
from pathlib import Path

from django.conf import settings

from approvals.core.confinement import child

_SHARED_LIBRARIES = ("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/etc/ld.so.cache")


class Unavailable(Exception):
    """This system cannot confine a process, so nothing was run. The message says why."""


class Failed(Exception):
    """The script ended with an error, or went past a limit."""


def run(
    script: str | Path,
    data: bytes = b"",
    *,
    seconds: float = 20,
    cpu_seconds: int = 10,
    memory: int = 768 * 2**20,
    max_output: int = 32 * 2**20,
    readable: Iterable[str | Path] = (),
) -> bytes:
    """Gives the script `data` on standard input, and returns its standard output. Sizes are in bytes."""
    if sys.platform != "linux":
        raise Unavailable("Confining a process needs Linux.")
    limits = {
        resource.RLIMIT_CPU: cpu_seconds,
        resource.RLIMIT_AS: memory,
        resource.RLIMIT_FSIZE: max_output,
        resource.RLIMIT_CORE: 0,
    }
    rules = json.dumps({"readable": _readable(readable), "limits": list(limits.items())})
    command = [sys.executable, "-P", "-B", child.__file__, rules, str(Path(script).resolve())]
    # Files, so that the limit on a file's size holds for both.
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        try:
            ended = subprocess.run(command, input=data, stdout=output, stderr=errors, env={}, cwd="/", timeout=seconds)
        except subprocess.TimeoutExpired:
            raise Failed(f"It took more than {seconds} seconds.") from None
        output.seek(0)
        errors.seek(0)
        if errors.read(len(child.CONFINED)) != child.CONFINED:
            errors.seek(0)
            raise Unavailable(" ".join(errors.read(1000).decode(errors="replace").split()) or "It did not start.")
        if ended.returncode:
            raise Failed(f"It ended with status {ended.returncode}.")
        return output.read()


def check() -> None:
    """Raises Unavailable or Failed unless an empty script runs."""
    run(os.devnull)


def _readable(extra: Iterable[str | Path]) -> list[str]:
    """Not `sys.path`, which may hold a checkout with a data folder in it."""
    python = [sysconfig.get_path("stdlib"), f"{sys.base_prefix}/lib", *site.getsitepackages()]
    paths = {Path(path).resolve() for path in (*python, *_SHARED_LIBRARIES, *extra) if Path(path).exists()}
    data_folder = Path(settings.DATA_DIR).resolve()
    for path in paths:
        if data_folder.is_relative_to(path) or path.is_relative_to(data_folder):
            raise Unavailable(f"The process must read {path}, which overlaps the data folder. Move the data folder.")
    return sorted(map(str, paths))
