from approvals.proposals.models import Proposal
from audit.content import Contents
from tests.support.clients import STRANGER, SUPPLIES, transfer
from tests.support.console import work

MOVED = SUPPLIES | {"iban": STRANGER["iban"]}


def status(agent, payee):
    proposal = agent.propose(transfer(payee=payee))
    return Contents().json(proposal["assessment"], of=proposal["id"])["facts"]["payee.status"]["value"]


def test_a_retired_payee_is_no_longer_known_and_still_shows_up_a_changed_account(console, agent, reviewer, bank):
    reviewer.approve(approved := agent.propose())
    assert "HX-Refresh" in console.admin.ask("set_payee", standing="retired", **SUPPLIES).headers
    work(bank)
    assert Proposal.objects.get(id=approved["id"]).status == "proposal"
    assert [status(agent, payee) for payee in (SUPPLIES, MOVED)] == ["new", "other_account"]
    assert SUPPLIES["name"] not in console.admin.page("/admin/payees")
    assert "Propose restoring" in console.admin.page("/admin/payees?find=supplies")

    console.countersign(console.admin.ask("set_payee", standing="known", **MOVED))
    assert status(agent, SUPPLIES) == "other_account"
    console.countersign(console.admin.ask("set_payee", standing="known", **SUPPLIES))
    assert status(agent, SUPPLIES) == "known"


def test_one_administrator_cannot_lift_a_block_by_retiring(console, agent, reviewer):
    assert console.admin.ask("set_payee", standing="retired", **STRANGER).status_code == 409
    assert reviewer.ask("set_payee", standing="retired", **SUPPLIES).status_code == 403
    console.admin.ask("set_payee", standing="blocked", **SUPPLIES)
    retiring = console.admin.ask("set_payee", standing="retired", **SUPPLIES)
    assert status(agent, SUPPLIES) == "blocked"
    console.countersign(retiring)
    assert status(agent, SUPPLIES) == "new"
