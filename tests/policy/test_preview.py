import re

from django.core.management import call_command

from approvals.policy import stranded
from tests.support.clients import tool_call, transfer
from tests.support.console import DEMO_POLICY
from tests.views.reading import words

OTHER_ACCOUNT = re.sub(r"(account: )DE\d{20}", r"\1FI2112345600000785", DEMO_POLICY)


def preview(console, draft):
    return words(console.admin.submit("/admin/policy/preview", source=draft).text)


def test_it_counts_the_open_payments_that_another_account_strands(console, agent, reviewer, tmp_path, capsys):
    waiting, approved, rejected = (agent.propose(transfer(amount)) for amount in ("10", "20", "30"))
    agent.propose(tool_call())
    reviewer.approve(approved)
    agent.act(rejected, "withdraw")
    assert "no longer be" not in preview(console, DEMO_POLICY.replace("EUR: 10000", "EUR: 100"))

    said = "2 open payments could then no longer be approved or sent. 1 is approved already."
    assert re.search(f"{said} .* propose them again", preview(console, OTHER_ACCOUNT))
    (tmp_path / "draft.yaml").write_text(OTHER_ACCOUNT, "utf-8")
    call_command("policy", "replay", tmp_path / "draft.yaml")
    assert said in " ".join(capsys.readouterr().out.split())

    console.adopt(OTHER_ACCOUNT)
    assert "Policy no longer allows this" in reviewer.page(waiting)
    agent.act(waiting, "withdraw")
    assert agent.propose(transfer("10"))["status"] == "proposal"
    assert "1 open payment could then" in preview(console, DEMO_POLICY)


def test_it_says_how_many_it_did_not_examine(console, agent, monkeypatch):
    monkeypatch.setattr(stranded, "MAX_EXAMINED", 1)
    for amount in ("10", "20", "30"):
        agent.propose(transfer(amount))
    assert "or sent. 2 more open proposals were not examined" in preview(console, OTHER_ACCOUNT)


def test_a_warning_is_named_by_its_title(console, agent):
    for amount in ("400", "500"):
        agent.propose(transfer(amount, reference="Invoice 77"))
    page = preview(console, DEMO_POLICY.replace("EUR: 10000", "EUR: 100"))
    assert "with a warning under “" in page
    assert "duplicate.invoice" not in page
