"""Both ends of running a command as a supervised child: it says when it is ready, and ends with its parent."""

import os
import select
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence

_VARIABLE = "COUNTERSIGN_SUPERVISED"


class Child:
    def __init__(self, arguments: Sequence[str], environment: Mapping[str, str]) -> None:
        self.name = arguments[0]
        self._command = [sys.executable, "-P", "-m", "approvals.site.cli", *arguments]
        self._environment = {**environment, _VARIABLE: "1"}
        self.start()

    def start(self) -> None:
        self.process = subprocess.Popen(
            self._command, env=self._environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )

    def first_line(self, seconds: float) -> str:
        """What it printed when it was ready, or nothing if it failed."""
        output = self.process.stdout
        assert output
        return output.readline().decode() if select.select([output], [], [], seconds)[0] else ""


def stop(children: Sequence[Child], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    for child in children:
        child.process.terminate()
    for child in children:
        try:
            child.process.wait(max(deadline - time.monotonic(), 0))
        except subprocess.TimeoutExpired:
            child.process.kill()
            child.process.wait()


def is_supervised() -> bool:
    return bool(os.environ.get(_VARIABLE))


def end_with_parent() -> None:
    """A pipe closes however its writer dies, kill -9 included."""

    def watch() -> None:
        os.read(0, 1)
        os._exit(1)

    if is_supervised():
        threading.Thread(target=watch, daemon=True).start()


def say_ready(line: str) -> None:
    os.write(1, f"{line}\n".encode())  # past sys.stdout, which Celery takes over
