import os
import subprocess
from contextlib import contextmanager

from tests.support.demo import COMMAND


@contextmanager
def running(*arguments, **environment):
    """A server or a worker, once it has said that it is ready."""
    with subprocess.Popen([*COMMAND, *arguments], env=os.environ | environment, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline()
            yield process
        finally:
            process.terminate()


def countersign(*arguments, **environment):
    """The real command, on the tests' database and data folder unless told otherwise."""
    environment = os.environ | {name: str(value) for name, value in environment.items()}
    return subprocess.run([*COMMAND, *map(str, arguments)], env=environment, capture_output=True, text=True, timeout=90)
