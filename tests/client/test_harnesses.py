"""The hook under each harness. How each reads an answer is modelled on its documentation or source."""

import json
import os
import socket
import subprocess
import sys

import pytest

from countersign import harnesses
from tests.client.support import PROGRAMS, examples, fresh

EVENTS = {
    "claude": {"hook_event_name": "PreToolUse", "tool_name": "Bash"},
    "codex": {"hook_event_name": "PreToolUse", "tool_name": "Bash", "turn_id": "t1"},
    "gemini": {"hook_event_name": "BeforeTool", "tool_name": "run_shell_command"},
    "cursor": {"hook_event_name": "preToolUse", "tool_name": "Shell"},
}
PGID = "Process Group PGID: 42"


def event_of(harness):
    session = "conversation_id" if harness == "cursor" else "session_id"
    return EVENTS[harness] | {session: fresh(), "cwd": "/srv/shop", "tool_input": {"command": f"make {fresh()}"}}


def run(event, command=(f"{PROGRAMS}/countersign-hook",), **environment):
    """Without the `|| exit 2` of the manual, which would hide a wrong exit status."""
    raw = event if isinstance(event, bytes) else json.dumps(event).encode()
    return subprocess.run(command, input=raw, env=os.environ | environment, capture_output=True, timeout=40)


def is_blocked(harness, done):
    if harness == "gemini" and done.stdout.strip():  # some versions take any JSON as the whole answer
        return json.loads(done.stdout).get("decision") in ("deny", "block") and done.returncode == 2
    return done.returncode == 2 and bool(done.stderr.strip())  # Codex ignores status 2 without a reason


@pytest.mark.parametrize("harness", EVENTS)
def test_a_rejected_call_is_blocked_and_the_model_is_told_why(countersign, harness):
    with countersign.reviewing(lambda parameters: False):
        done = run(event_of(harness))
    assert is_blocked(harness, done)
    assert b"A reviewer rejected it" in done.stderr
    assert b"A reviewer rejected it" in done.stdout


@pytest.mark.parametrize(
    ("harness", "answer", "after", "status"),
    [
        ("codex", {}, {"hook_event_name": "PostToolUse", "tool_response": ""}, "indeterminate"),
        (
            "gemini",
            {"decision": "allow"},
            {"hook_event_name": "AfterTool", "tool_response": {"llmContent": f"Output: ok\n{PGID}"}},
            "succeeded",
        ),
        (
            "cursor",
            {"permission": "allow"},
            {"hook_event_name": "postToolUse", "tool_output": '{"exitCode": 7}'},
            "failed",
        ),
    ],
)
def test_an_approved_call_runs_and_the_event_after_it_is_no_new_call(countersign, harness, answer, after, status):
    event = event_of(harness)
    with countersign.reviewing() as seen:
        before, afterwards = run(event), run(event | after)
    said = {name: value for name, value in json.loads(before.stdout).items() if name != "reason"}
    assert (before.returncode, said, afterwards.returncode) == (0, answer, 0)
    assert [countersign.client.get(each).status for each in seen] == [status]
    assert countersign.client.run(event.get("conversation_id") or event["session_id"])["proposals"] == 1


def gemini(text):
    return {"tool_response": {"llmContent": text}}


@pytest.mark.parametrize(
    ("harness", "name", "fields", "outcome"),
    [
        ("claude", "PostToolUse", {"tool_response": {"stdout": "", "interrupted": False}}, "succeeded"),
        ("claude", "PostToolUse", {"tool_response": {"interrupted": True}}, None),
        ("claude", "PostToolUse", {"tool_response": {"backgroundTaskId": "b1"}}, None),
        ("claude", "PostToolUse", {"tool_response": {"isAsync": True}}, None),
        ("claude", "PostToolUse", {"tool_input": {"run_in_background": True}}, None),
        ("claude", "PostToolUse", {"tool_input": {"command": "make & sleep 1"}}, None),
        ("claude", "PostToolUse", {"tool_input": {"command": "make 2>&1 && ls &>log"}}, "succeeded"),
        ("claude", "PostToolUse", {"tool_response": {"returnCodeInterpretation": "No matches found"}}, "failed"),
        ("cursor", "postToolUse", {"tool_input": {"command": "make &"}, "tool_output": '{"exitCode": 0}'}, None),
        ("claude", "PostToolUseFailure", {}, "failed"),
        ("claude", "PostToolUseFailure", {"is_interrupt": True}, None),
        ("codex", "PostToolUse", {"tool_response": "done"}, None),
        ("gemini", "AfterTool", gemini(f"Output: Exit Code: 1\nall well\n{PGID}"), "succeeded"),
        ("gemini", "AfterTool", gemini(f"Output: (empty)\nExit Code: 7\n{PGID}"), "failed"),
        ("gemini", "AfterTool", gemini(f"Output: (empty)\nSignal: 9\n{PGID}"), None),
        ("gemini", "AfterTool", gemini(f"Output: (empty)\nBackground PIDs: 43\n{PGID}"), None),
        ("gemini", "AfterTool", gemini("Command moved to background (PID: 42). Output hidden."), None),
        ("gemini", "AfterTool", gemini("Wrote it.") | {"tool_name": "write_file"}, "succeeded"),
        ("gemini", "AfterTool", {"tool_response": {"llmContent": "", "error": {"message": "No"}}}, "failed"),
        ("gemini", "AfterTool", {"tool_response": {}, "tool_name": "write_file"}, None),
        ("cursor", "postToolUse", {"tool_output": '{"exitCode": 0}'}, "succeeded"),
        ("cursor", "postToolUse", {"tool_output": "{}"}, None),
        ("cursor", "postToolUse", {"tool_output": "not JSON"}, None),
        ("cursor", "postToolUse", {"tool_output": "{}", "tool_name": "Write"}, "succeeded"),
        ("cursor", "postToolUse", {"tool_output": '{"isError": true}', "tool_name": "MCP:send"}, "failed"),
        ("cursor", "postToolUseFailure", {"failure_type": "error"}, "failed"),
        ("cursor", "postToolUseFailure", {"failure_type": "timeout"}, None),
    ],
)
def test_an_outcome_is_only_what_the_harness_says(harness, name, fields, outcome):
    event = event_of(harness) | {"hook_event_name": name} | fields
    assert harnesses.sender_of(event).after[name](event) == outcome


@pytest.mark.parametrize(
    ("event", "cause"),
    [
        (b"", b"Expecting value"),
        (b"[]", b"not a JSON object"),
        (b"\xff", b"decode"),
        ({"hook_event_name": "beforeShellExecution", "command": "ls"}, b"'beforeShellExecution'"),
        (event_of("claude") | {"hook_event_name": ["PreToolUse"]}, b"does not know the event"),
    ],
    ids=["empty", "list", "bytes", "unknown event", "odd event"],
)
def test_what_it_cannot_place_is_blocked_under_every_harness(event, cause):
    done = run(event)
    assert all(is_blocked(harness, done) for harness in EVENTS)
    assert cause in done.stderr


def test_an_event_without_its_input_is_blocked():
    done = run(EVENTS["gemini"])
    assert (is_blocked("gemini", done), b"tool_input" in done.stderr) == (True, True)


def test_a_crash_blocks():
    no_threads = "import threading; threading.Thread = None; from countersign.hook import main; main()"
    done = run(event_of("gemini"), (sys.executable, "-c", no_threads))
    assert (is_blocked("gemini", done), b"hook failed" in done.stderr) == (True, True)


def test_a_silent_console_blocks_a_call_but_does_not_hide_a_result():
    event = event_of("gemini")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        settings = {"COUNTERSIGN_URL": url, "COUNTERSIGN_TOKEN": "cs_a", "COUNTERSIGN_HOOK_TIMEOUT": "0.3"}
        before = run(event, **settings)
        after = run(event | {"hook_event_name": "AfterTool"} | gemini(f"Output: ok\n{PGID}"), **settings)
    assert is_blocked("gemini", before)
    assert (after.returncode, "not reported" in json.loads(after.stdout)["systemMessage"]) == (0, True)


def test_the_manual_sets_up_only_events_that_the_hook_knows():
    order = (harnesses.CLAUDE_CODE, harnesses.CODEX, harnesses.GEMINI_CLI, harnesses.CURSOR)
    for harness, settings in zip(order, examples("integrations/hook.md", "json"), strict=True):
        assert {harness.before} <= json.loads(settings)["hooks"].keys() <= {harness.before, *harness.after}
