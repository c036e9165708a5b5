import json
import os
import socket
import subprocess

import pytest

from countersign.arguments import key_of
from tests.client.support import PROGRAMS, examples, fresh

HOOKS = json.loads(examples("integrations/hook.md", "json")[0])["hooks"]


@pytest.fixture
def event():
    call = {"tool_name": "Bash", "tool_input": {"command": "rm -r build"}}
    return {"session_id": fresh(), "cwd": "/srv/shop", **call}


def run(event, name="PreToolUse", **environment):
    """As a harness does, with the quick start's command."""
    sent = event if isinstance(event, bytes) else json.dumps(event | {"hook_event_name": name, "tool_use_id": fresh()})
    command, environment = HOOKS[name][0]["hooks"][0]["command"], os.environ | {"PATH": PROGRAMS} | environment
    raw = sent if isinstance(sent, bytes) else sent.encode()
    return subprocess.run(command, shell=True, input=raw, env=environment, capture_output=True, timeout=40)


def decision(stdout):
    output = json.loads(stdout)["hookSpecificOutput"]
    return f"{output['permissionDecision']}: {output['permissionDecisionReason']}"


def ask(event, **environment):
    done = run(event, **environment)
    return f"deny: {done.stderr.decode()}" if done.returncode == 2 else decision(done.stdout)


def test_a_retry_takes_up_the_proposal_and_one_approval_allows_one_call(countersign, event):
    said = ask(event, COUNTERSIGN_HOOK_TIMEOUT="2")
    [proposal] = countersign.waiting()
    assert said.startswith("deny: ")
    assert proposal.summary == 'Bash(command="rm -r build")'
    countersign.approve(proposal)
    assert ask(event) == f"allow: Approved: {proposal.review_url}"
    run(event, "PostToolUse")
    assert countersign.client.get(proposal).status == "succeeded"
    assert countersign.client.run(event["session_id"])["proposals"] == 1

    with countersign.reviewing(lambda parameters: False):
        assert ask(event).startswith("deny: Not run. A reviewer rejected it.")


def test_an_error_of_the_tool_is_reported(countersign, event):
    with countersign.reviewing() as seen:
        assert ask(event).startswith("allow")
    run(event, "PostToolUseFailure")
    assert countersign.client.get(seen[0]).status == "failed"


@pytest.mark.parametrize("command", ["ls", "rm -r build"])
def test_an_approval_of_other_input_or_another_directory_allows_nothing(countersign, event, command):
    other = {"tool": "Bash", "arguments": {"command": command}}
    with subprocess.Popen(f"{PROGRAMS}/countersign-hook", stdin=subprocess.PIPE, stdout=subprocess.PIPE) as hook:
        hook.stdin.write(json.dumps(event).encode())
        hook.stdin.close()
        [proposal] = countersign.waiting()
        countersign.approve(
            countersign.client.revise(proposal, "tool.call", other, rationale="Working directory: /tmp")
        )
        assert decision(hook.stdout.read()).startswith("deny: Not run, as approval could not be checked. What was")


@pytest.mark.parametrize(
    ("setting", "value", "cause"),
    [
        ("COUNTERSIGN_URL", "", "COUNTERSIGN_URL"),
        ("COUNTERSIGN_TOKEN", "cs_wrong", "unknown_token"),
        ("COUNTERSIGN_HOOK_TIMEOUT", "nan", "COUNTERSIGN_HOOK_TIMEOUT"),
    ],
)
def test_a_bad_setting_denies(countersign, event, setting, value, cause):
    verdict, _, reason = ask(event, **{setting: value}).partition(": ")
    assert (verdict, cause in reason) == ("deny", True)


@pytest.mark.parametrize("status", [200, 502])
def test_an_answer_that_is_not_the_consoles_denies(relay, event, status):
    relay.meddle = lambda path, body: status
    assert ask(event, COUNTERSIGN_URL=relay.url, COUNTERSIGN_HOOK_TIMEOUT="0.5").startswith("deny")


@pytest.mark.parametrize(("seconds", "cause"), [("0.3", "in time"), ("50", "interrupted")])
def test_a_console_that_never_answers_denies(event, seconds, cause):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        environment = {"COUNTERSIGN_URL": url, "COUNTERSIGN_TOKEN": "cs_a", "COUNTERSIGN_HOOK_TIMEOUT": seconds}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(f"{PROGRAMS}/countersign-hook", env=os.environ | environment, **pipes) as hook:
            hook.stdin.write(json.dumps(event).encode())
            hook.stdin.close()
            if cause == "interrupted":
                silent.settimeout(30)
                with silent.accept()[0]:
                    hook.terminate()
                    hook.wait()
            said = decision(hook.stdout.read())
    assert (said[:4], cause in said, hook.returncode) == ("deny", True, 2)


def test_a_hook_that_is_not_installed_blocks(event, tmp_path):
    assert run(event, PATH=str(tmp_path)).returncode == 2


def test_what_the_agent_filed_under_the_hooks_key_allows_nothing(countersign, event):
    key, call = key_of("hook", [*event.values()], 0), {"tool": "Bash", "arguments": event["tool_input"]}
    countersign.approve(countersign.client.propose("tool.call", call, key=key, rationale="Working directory: /tmp"))
    assert "key_reused" in ask(event)


@pytest.mark.parametrize(("other", "status"), [("ls", "succeeded"), ("rm -r build", "executing")])
def test_a_command_that_changes_directory_is_reported_unless_it_could_be_another(countersign, event, other, status):
    event["tool_input"]["description"] = fresh()
    beside = event | {"session_id": fresh(), "tool_input": event["tool_input"] | {"command": other}}
    with countersign.reviewing() as seen:
        assert all(ask(each).startswith("allow") for each in (event, beside))
    run(event | {"cwd": "/srv/shop/build"}, "PostToolUse")
    assert [countersign.client.get(each).status for each in seen] == [status, "executing"]
