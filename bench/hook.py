"""The processor time of `countersign-hook`, as a whole process, for a command that policy allows.

Run `python -m bench.hook`. It starts a demo with the coding-agent starter.
"""

import json
import os
import resource
import statistics
import subprocess
import sysconfig
from pathlib import Path

from countersign.testing.console import running

ROUNDS = 30


def milliseconds(event: dict[str, object], environment: dict[str, str]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    program = Path(sysconfig.get_path("scripts"), "countersign-hook")
    subprocess.run([program], input=json.dumps(event).encode(), env=environment, capture_output=True, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return 1000 * (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def measure(environment: dict[str, str]) -> None:
    call = {"session_id": "bench", "cwd": "/", "tool_name": "Bash", "tool_input": {"command": "git status"}}
    times: dict[str, list[float]] = {"PreToolUse": [], "PostToolUse": []}
    for _ in range(ROUNDS):
        for name, taken in times.items():
            taken.append(milliseconds({**call, "hook_event_name": name}, environment))
    for name, taken in times.items():
        print(f"{name}: median {statistics.median(taken):.0f} ms, most {max(taken):.0f} ms")


if __name__ == "__main__":
    with running(policy="coding-agent") as console:
        measure(os.environ | {"COUNTERSIGN_URL": console.url, "COUNTERSIGN_TOKEN": console.token})
