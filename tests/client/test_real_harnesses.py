"""The installed hook under the real programs, in a scratch home. docs/integrations/hook.md says how to get them."""

import subprocess

import pytest

from countersign.testing.console import running
from tests.client import real_harnesses
from tests.client.support import PROGRAMS

pytestmark = pytest.mark.harnesses
EACH = pytest.mark.parametrize("harness", real_harnesses.COMMANDS)


@pytest.fixture(scope="module")
def console():
    with running(policy="coding-agent") as console:
        yield console


@pytest.fixture
def session(console, harness, tmp_path):
    """Installs the hook, and has the model ask for the commands. Returns what the model was then told."""
    (folder := tmp_path / "project").mkdir()
    with real_harnesses.Model() as model:
        environment = real_harnesses.prepare(tmp_path, model)
        given = environment | {"COUNTERSIGN_URL": console.url, "COUNTERSIGN_TOKEN": console.token}

        def run(*commands, options=(), before=lambda: None):
            install = [f"{PROGRAMS}/countersign-hook", "install", harness, *options]
            subprocess.run(install, env=given, check=True)
            before()
            model.calls = [each if isinstance(each, dict) else {"command": each} for each in commands]
            done = real_harnesses.run(harness, folder, environment)
            assert (done.returncode, model.calls) == (0, []), done.stderr
            assert "PreToolUse Failed" not in done.stderr  # as Codex says of an answer that it does not accept
            return model.heard

        yield run
        model.shutdown()


@EACH
def test_reads_run_freely_and_the_rest_as_a_reviewer_decides(console, harness, session, tmp_path):
    (tmp_path / "project/notes").write_text("written earlier")
    background = {
        "claude-code": {"command": "sleep 2", "run_in_background": True},
        "codex": {"command": "sleep 2", "yield_time_ms": 250},
        "gemini-cli": {"command": "sleep 2", "is_background": True},
    }[harness]
    with console.reviewing(lambda parameters: "rm" not in parameters["arguments"]["command"]) as seen:
        heard = session("cat notes", "touch made", "rm notes", "exit 3", "false && grep -x a notes", background)

    assert sorted(each.name for each in (tmp_path / "project").iterdir()) == ["made", "notes"]
    assert "written earlier" in heard
    assert "A reviewer rejected it" in heard
    assert len(seen) == 4
    statuses = [each.status for each in reversed(console.client.proposals(limit=6).proposals)]
    reported = ["succeeded", "succeeded", "rejected", "failed", "failed", "executing"]
    unknown = [each if each == "rejected" else "indeterminate" for each in reported]
    assert statuses == (unknown if harness == "codex" else reported)


@EACH
def test_with_all_tools_a_hook_that_has_lost_its_settings_blocks(harness, session, tmp_path):
    connection = tmp_path / f".config/countersign/{harness}.json"
    heard = session("touch made", options=["--all-tools"], before=connection.unlink)
    assert "approval hook failed" in heard
    assert not (tmp_path / "project/made").exists()


@pytest.mark.parametrize("harness", ["codex"])
def test_install_says_when_codex_has_hooks_switched_off(session, tmp_path, capfd):
    config = tmp_path / ".codex/config.toml"
    config.write_text(config.read_text().replace("[features]", "[features]\nhooks = false"))
    with pytest.raises(subprocess.CalledProcessError):
        session()
    assert "switches hooks off" in capfd.readouterr().err
