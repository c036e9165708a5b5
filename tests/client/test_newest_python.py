"""The client on the newest Python, which the console cannot use yet. bin/setup installs it there, with no extras."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.client.support import examples, fresh

PROGRAMS = Path(sys.prefix, "client/bin")
ASYNC_GATE = """
import asyncio, countersign

@countersign.gate
async def restart(service):
    print("Restarting", service)

asyncio.run(restart("mail"))
"""

pytestmark = pytest.mark.skipif(not PROGRAMS.exists(), reason="bin/setup has not made .venv/client")


def run(*arguments, given=""):
    command = [PROGRAMS / "python", "-W", "error::DeprecationWarning", *arguments]
    return subprocess.run(command, input=given, capture_output=True, text=True, timeout=60)


def test_it_is_newer_than_the_consoles():
    assert run("-c", f"import sys; print(sys.version_info[:2] > {sys.version_info[:2]})").stdout == "True\n"


def test_the_consoles_command_names_the_python_to_use(monkeypatch):
    monkeypatch.chdir(root := Path(__file__).parents[2])
    done = run("-m", "approvals.site.cli", "demo", "--help")
    assert done.returncode == 1
    assert f"needs Python {(root / '.python-version').read_text().strip()}, and this is" in done.stderr


def test_the_quick_start_pays(countersign):
    example = examples("integrations/client.md")[0].replace("2027-014", fresh()[:8]).replace("1250.00", "3.15")
    with countersign.reviewing() as seen:
        done = run("-c", example)
    assert done.returncode == 0, done.stderr
    assert f"succeeded {countersign.client.get(seen[0]).reference}" in done.stdout


@pytest.mark.parametrize("approves", [True, False])
def test_a_gated_function_runs_only_if_approved(countersign, approves):
    with countersign.reviewing(lambda parameters: approves) as seen:
        done = run("-c", ASYNC_GATE)
    assert done.stdout == ("Restarting mail\n" if approves else ""), done.stderr
    assert countersign.client.get(seen[0]).status == ("succeeded" if approves else "rejected")


@pytest.mark.parametrize("approves", [True, False])
def test_the_hook_allows_only_if_approved(countersign, approves):
    call = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "rm -r build"}}
    event = json.dumps({"session_id": fresh(), "tool_use_id": fresh(), "cwd": "/srv/shop", **call})
    with countersign.reviewing(lambda parameters: approves):
        done = run(PROGRAMS / "countersign-hook", given=event)
    assert ("Approved: " if approves else "A reviewer rejected it") in done.stdout + done.stderr
