from pathlib import Path

import pytest

from approvals.execution.executors import config
from approvals.execution.pool import ExecutorPool
from approvals.policy.yaml_file import ConfigError
from tests.support.clients import tool_call
from tests.support.console import DEMO_POLICY, SECRET, executor, work
from tests.support.demo import eventually
from tests.support.target import HANG, Target

DOCUMENTED_EXECUTOR = (
    (Path(__file__).parents[2] / "docs/execution.md").read_text("utf-8").split("```python")[1].split("```")[0]
)


def test_a_target_that_hangs_holds_up_no_other(console, agent, reviewer, bank, target):
    console.adopt(DEMO_POLICY.replace("mode: gate", "executor: tools"))
    slow = Target()
    slow.on_order = HANG
    pools = [ExecutorPool("tools", executor(slow.url, calls_at_once=2)), ExecutorPool("bank", bank)]
    stuck, paid = [agent.propose(tool_call()) for _ in range(3)], agent.propose()
    reviewer.approve(*stuck, paid)
    try:
        eventually(lambda: [pool.run_once() for pool in pools] and agent.status(paid) == "succeeded")
        assert [agent.status(each) for each in stuck] == ["executing", "executing", "authorized"]
    finally:
        slow.close()


def test_more_executors_are_installed_by_entry_point(console, agent, reviewer, tmp_path, monkeypatch):
    (tmp_path / "example-1.dist-info").mkdir()
    (tmp_path / "example-1.dist-info/METADATA").write_text("Name: example\nVersion: 1\n")
    (tmp_path / "example-1.dist-info/entry_points.txt").write_text("[countersign.executors]\nspool = spool_executor\n")
    (tmp_path / "spool_executor.py").write_text(DOCUMENTED_EXECUTOR)
    monkeypatch.syspath_prepend(tmp_path)
    config.path().write_text(f"bank: {{type: spool, folder: {tmp_path}}}")
    reviewer.approve(proposal := agent.propose())
    work(config.load()["bank"])

    assert agent.status(proposal) == "succeeded"
    assert (tmp_path / proposal["id"]).read_bytes() == agent.document(proposal).content


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("  type: pigeon", "line 2, bank.type: The installed types"),
        (f"  url: https://example.org/?key=1\n  secret: {SECRET}", "line 2, bank.url: .* no user, query"),
        ("  url: https://example.org/\n  secret: hunter2", "line 3, bank.secret"),
        ("  type: smtp\n  host: mail.example.org\n  sender: a@example.org\n  security: none", "unencrypted"),
    ],
)
def test_a_mistake_in_the_settings_is_named_without_its_secret(console, settings, message):
    config.path().write_text(f"bank:\n{settings}")
    with pytest.raises(ConfigError, match=message) as mistakes:
        config.load()
    assert "hunter2" not in str(mistakes.value)
