from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core.management import call_command
from django.db import connection

from approvals.intake import submit
from approvals.policy import payees, queries
from approvals.proposals.models import Proposal
from approvals.proposals.transaction import ProposalTransaction
from audit import sql
from audit.content import Contents
from tests.support.clients import STRANGER, SUPPLIES, ok, refused, tool_call, transfer
from tests.support.console import DEMO_POLICY, work


def assessment(proposal):
    return Contents().json(proposal["assessment"], of="test")


@pytest.mark.parametrize(
    ("payee", "status"),
    [
        (SUPPLIES | {"name": "EXAMPLE  SUPPLIES gmbh."}, "known"),
        (STRANGER, "new"),
        (STRANGER | {"name": "Example Supplies GmbH"}, "other_account"),
        (SUPPLIES | {"name": "Example Stranger Ltd"}, "other_name"),
    ],
)
def test_the_register_says_who_a_payee_is(agent, payee, status):
    assert assessment(agent.propose(transfer(payee=payee)))["facts"]["payee.status"]["value"] == status


def test_a_block_holds_under_another_name_or_account(console, agent):
    console.change(payees.register, standing="blocked", **STRANGER)
    for disguise in ({"name": "Someone Else"}, {"iban": "NL02ABNA0123456789"}):
        proposal = agent.propose(transfer(payee=STRANGER | disguise))
        assert (proposal["status"], proposal["next"]) == ("denied", "stop")


def test_totals_are_right_when_transactions_race(console):
    agents = [console.agent, console.add_agent()]
    with ThreadPoolExecutor(8) as pool:
        ids = list(pool.map(lambda n: console.submit_alone(agents[n % 2], transfer("1.00")), range(16)))
    facts = [assessment(proposal)["facts"] for proposal in ids]
    assert sorted(each["payee.total_24h"]["value"] for each in facts) == list(range(100, 1700, 100))
    assert sorted(each["agent.total_24h"]["value"] for each in facts) == sorted(list(range(100, 900, 100)) * 2)


def test_a_duplicate_is_denied_whatever_the_key_agent_or_spelling(console, agent):
    first = agent.propose(transfer("50", reference="Invoice 2027-014"))
    again = agent.propose(transfer(50.0, currency="eur", reference="invoice 2027/014"))
    others = console.add_agent().propose(transfer("50.00", reference="Invoice 2027-014"))

    assert (again["status"], others["status"]) == ("denied", "denied")
    assert first["id"] in again["reason"]
    assert first["id"] not in others["reason"]
    assert agent.revise(first, transfer("50", reference="Invoice 2027-014"))["status"] == "proposal"


def test_a_duplicate_is_never_looked_for_among_all_that_is_open(console):
    """PostgreSQL would take any index of open proposals that was empty when it last looked."""

    def plan():
        return str(sql.rows(f"EXPLAIN {queries._DUPLICATES}", '["a key"]', '["an invoice"]'))

    with ProposalTransaction():
        assert "proposal_open_twin" in plan()
        connection.cursor().execute("DROP INDEX proposal_open_twin")
        assert "proposal_open" not in plan()


def test_of_racing_duplicates_one_is_admitted(console, agent):
    with ThreadPoolExecutor(6) as pool:
        raced = list(pool.map(lambda _: console.submit_alone(agent, transfer(reference="A")), range(6)))
    batch = submit.submit_all([console.request(agent, transfer(reference="B")) for _ in range(3)])

    assert sorted(each["status"] for each in raced) == ["denied"] * 5 + ["proposal"]
    assert [each.proposal.status for each in batch] == ["proposal", "denied", "denied"]


def test_naming_the_duplicate_admits_it_once_and_warns(agent, reviewer, bank):
    first = agent.propose(transfer(reference="A"))
    second, replayed = (agent.propose(transfer(reference="A", duplicate_of=first["id"])) for _ in range(2))

    assert (second["status"], replayed["status"]) == ("proposal", "denied")
    assert agent.document(second).json()["parameters"]["duplicate_of"] == first["id"]
    assert "both are to be paid" in reviewer.page(second)
    reviewer.approve(first, second)
    work(bank)
    assert (agent.status(first), agent.status(second)) == ("succeeded", "succeeded")


def test_references_whose_numbers_differ_are_no_duplicates(agent):
    assert [agent.propose(transfer(reference=each))["status"] for each in ("INV 1-23", "INV 12-3")] == ["proposal"] * 2


def test_an_agents_word_that_a_duplicate_failed_does_not_clear_it(console, agent, reviewer):
    console.adopt(DEMO_POLICY.replace("executor: bank", "mode: gate"))
    reviewer.approve(first := agent.propose(transfer(reference="A")))
    ok(agent.act(first, "claim"))
    ok(agent.act(first, "outcome", {"status": "failed"}))
    assert "word that it failed" in reviewer.page(agent.propose(transfer(reference="A")))


def test_a_payees_total_covers_all_of_its_registered_accounts(console, agent):
    second_account = STRANGER | {"name": SUPPLIES["name"]}
    console.change(payees.register, standing="known", **second_account)
    agent.propose(transfer("6000"))
    assert (
        assessment(agent.propose(transfer("5000", payee=second_account)))["facts"]["payee.total_24h"]["value"]
        == 11000_00
    )


def test_a_new_payee_that_turns_out_to_have_another_account_goes_back_to_review(console, agent, reviewer, bank):
    reviewer.approve(proposal := agent.propose(transfer(payee=STRANGER)))
    console.change(payees.register, standing="known", name=STRANGER["name"], iban="NL02ABNA0123456789")
    work(bank)
    assert agent.status(proposal) == "proposal"


def test_a_paid_duplicate_is_a_warning_and_an_ended_one_is_nothing(agent, reviewer, bank):
    ok(agent.act(agent.propose(transfer(reference="A")), "withdraw"))
    paid = agent.propose(transfer(reference="A"))
    assert all(check["effect"] is None for check in assessment(paid)["checks"])
    reviewer.approve(paid)
    work(bank)

    again = agent.propose(transfer(reference="A"))
    assert again["status"] == "proposal"
    assert "already paid" in reviewer.page(again)


def test_a_dry_run_stores_nothing_and_tells_no_fact(console, agent):
    console.add_rules(
        "\n  - {name: cap, title: Cap, actions: [payment.transfer], limit: {EUR: 99999},\n"
        "     check: amount < limit, otherwise: deny}"
    )
    body = transfer("5", payee=STRANGER)
    before = ok(agent.post("/dry-run", body))
    assert (before["parameters"]["amount"], before["denied"], Proposal.objects.count()) == ("5.00", False, 0)

    agent.propose(body)
    agent.propose(transfer("50000", payee=STRANGER))
    console.change(payees.register, standing="blocked", **STRANGER)
    assert ok(agent.post("/dry-run", body)) == before
    assert ok(agent.post("/dry-run", transfer("2000000")))["denied"]
    refused(agent.post("/dry-run", transfer("1.001")), 422, "invalid")


def test_replay_shows_how_a_draft_would_have_treated_the_past(console, agent, tmp_path, capsys):
    agent.propose(tool_call())
    small, large = agent.propose(transfer("40")), agent.propose(transfer("400"))
    draft = DEMO_POLICY.replace("EUR: 10000", "EUR: 100")
    (tmp_path / "draft.yaml").write_text(draft, "utf-8")
    call_command("policy", "replay", tmp_path / "draft.yaml")

    printed = capsys.readouterr().out
    assert f"{large['id']}  €400.00 to Example Supplies GmbH\n    was: 1 reviewer\n    would be: 2 reviewers" in printed
    assert "1 of 3" in printed
    proposed = console.admin.ask("adopt_policy", source=draft).headers["HX-Redirect"]
    for preview in (
        console.admin.submit("/admin/policy/preview", source=draft).text,
        console.other_admin.page(f"{proposed}/preview"),
    ):
        assert large["id"] in preview
        assert small["id"] not in preview
        assert "+    limit: {EUR: 100}" in preview
