import json
import os
import subprocess
import sys

import pytest

from countersign import hook
from tests.client.support import PROGRAMS
from tests.client.test_harnesses import event_of

FILES = {
    "claude-code": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini-cli": ".gemini/settings.json",
    "cursor": ".cursor/hooks.json",
}


@pytest.fixture
def home(tmp_path):
    (home := tmp_path / "a user's home").mkdir()
    return home


def environment(home, *names):
    """With no PATH, so that no harness of this machine is found."""
    return {"HOME": str(home), "PATH": ""} | {name: os.environ[name] for name in {"PYTHONPATH", *names} & {*os.environ}}


def run(home, *arguments, **variables):
    given = environment(home, "COUNTERSIGN_URL", "COUNTERSIGN_TOKEN") | variables
    return subprocess.run([f"{PROGRAMS}/countersign-hook", *arguments], env=given, capture_output=True, text=True)


def write(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    return path


@pytest.mark.parametrize("harness", FILES)
def test_the_installed_command_holds_a_call_whatever_the_environment_says(countersign, home, harness):
    done = run(home, "install", harness)
    assert (done.returncode, "/hooks" in done.stderr) == ((1, True) if harness == "codex" else (0, False))
    event, text = event_of(harness.partition("-")[0]), (home / FILES[harness]).read_text()
    [entry] = json.loads(text)["hooks"][event["hook_event_name"]]
    assert (entry["matcher"], countersign.token in text) == (event["tool_name"], False)
    assert (home / f".config/countersign/{harness}.json").stat().st_mode & 0o777 == 0o600

    command, given = entry.get("hooks", [entry])[0]["command"], environment(home) | {"COUNTERSIGN_TOKEN": "cs_other"}
    with countersign.reviewing() as seen:
        held = subprocess.run(command, shell=True, input=json.dumps(event).encode(), env=given, capture_output=True)
    assert (held.returncode, len(seen)) == (0, 1)


def test_other_settings_stay_and_installing_again_replaces_the_hook(countersign, home):
    theirs = {"type": "command", "command": "lint"}
    by_hand = {"matcher": "Bash", "hooks": [theirs, {"type": "command", "command": "countersign-hook || exit 2"}]}
    real = write(home / "dotfiles/claude.json", json.dumps({"theme": "é", "hooks": {"PreToolUse": [by_hand]}}))
    (home / ".claude").mkdir()
    (home / FILES["claude-code"]).symlink_to(real)

    run(home, "install", "claude-code")
    run(home, "install", "claude-code", "--all-tools", COUNTERSIGN_HOOK_TIMEOUT="300")
    kept, ours = json.loads(real.read_text())["hooks"]["PreToolUse"]
    assert ("matcher" in ours, ours["hooks"][0]["timeout"]) == (False, 310)

    assert run(home, "uninstall", "claude-code").returncode == 0
    assert json.loads(real.read_text()) == {"theme": "é", "hooks": {"PreToolUse": [kept]}}
    assert (kept["hooks"], list((home / ".config/countersign").iterdir())) == ([theirs], [])


@pytest.mark.parametrize(
    ("text", "token", "cause"),
    [
        ("{} // mine", {}, "without comments"),
        ('{"hooks": {"BeforeTool": "lint"}}', {}, "not in Gemini CLI's form"),
        ('{"hooksConfig": {"enabled": false}}', {}, "switches the hook off"),
        ("{}", {"COUNTERSIGN_TOKEN": "cs_wrong"}, "unknown_token"),
    ],
)
def test_what_would_not_work_is_refused_and_changes_nothing(countersign, home, text, token, cause):
    path = write(home / FILES["gemini-cli"], text)
    done = run(home, "install", "gemini-cli", **token)
    assert (done.returncode, cause in done.stderr, path.read_text()) == (1, True, text)
    assert not (home / ".config").exists()


def test_an_approved_call_loads_none_of_the_slow_modules(countersign):
    event = event_of("claude")
    command = [sys.executable, "-X", "importtime", f"{PROGRAMS}/countersign-hook"]
    with countersign.reviewing() as seen:
        done = subprocess.run(command, input=json.dumps(event), capture_output=True, text=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert (done.returncode, "http.client" in loaded, loaded & {"httpx", "asyncio"}) == (0, True, set())
    assert len(seen) == 1


def test_each_repeat_of_a_call_has_its_own_proposal_and_report(countersign):
    event = event_of("claude")
    with countersign.reviewing() as seen:
        for _ in range(6):
            countersign.client.drive(hook._clear(event, hook.Deadline(30)))
    for outcome in ("failed", "succeeded"):
        countersign.client.drive(hook._report(event, outcome))
    assert [countersign.client.get(each).status for each in seen] == [*["executing"] * 4, "succeeded", "failed"]
