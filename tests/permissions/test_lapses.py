"""Coverage is checked again at dispatch or claim. Revocation, a restore and erasure."""

import pytest

from approvals.execution import rebuild_totals, restore
from approvals.identity import agents, directory, passkeys, people
from approvals.oversight import retention
from approvals.proposals.models import Proposal
from audit.models import Alarm
from tests.audit.evidence import proven
from tests.execution.test_restore import backup, recover  # noqa: F401
from tests.permissions.support import PAYMENTS_POLICY, TO_SUPPLIES, grant, is_covered, revoke, write
from tests.support.clients import ok, refused, transfer
from tests.support.console import DEMO_POLICY, intruder, work


def signers_passkey(console):
    return next(iter(directory.current().person(console.reviewer.id).passkeys))


def make_signer_the_owner(console):
    row = directory.current().agent(console.agent_id)
    console.change(agents.save_agent, id=row.id, name=row.name, owner=console.reviewer.id, actions=row.actions)


LAPSES = {
    "its time is up": lambda console, later: later(minutes=61),
    "a passkey is revoked": lambda console, later: console.change(passkeys.revoke, signers_passkey(console)),
    "a role is lost": lambda console, later: console.change(people.set_roles, console.reviewer.id, ["compliance"]),
    "its signer is excluded": lambda console, later: make_signer_the_owner(console),
    "policy admits none": lambda console, later: console.adopt(DEMO_POLICY.replace("    permission_up_to: 1d\n", "")),
    "policy shortens it": lambda console, later: (console.adopt(DEMO_POLICY.replace(": 1d", ": 1m")), later(minutes=2)),
    "a check is violated": lambda console, later: console.add_rules(
        "  - {name: no, title: 'No', check: 'false', otherwise: escalate, require: {any: 1}}\n"
    ),
}


@pytest.mark.parametrize("lapse", LAPSES.values(), ids=LAPSES)
def test_a_claim_after_coverage_has_lapsed_sends_it_back_to_review(console, agent, reviewer, later, lapse):
    grant(agent, reviewer)
    claimed, waiting = agent.propose(write()), agent.propose(write())
    ok(agent.act(claimed, "claim"))
    lapse(console, later)
    assert not is_covered(agent)
    refused(agent.act(waiting, "claim"), 409, "not_authorized")
    assert "permission that covered it no longer does" in agent.read(waiting)["reason"]
    ok(console.second.sign_in())
    assert waiting["id"] in console.second.page("/")
    console.second.approve(waiting)
    ok(agent.act(waiting, "claim"))
    assert "standing permission" not in proven(waiting)
    assert "standing permission" in proven(claimed)


def test_it_lapses_with_any_signature_that_it_needed(console, agent, reviewer):
    console.add_rules("  - {name: two, title: Two, actions: [permission.request], require: {any: 2}}\n")
    grant(agent, reviewer, console.second)
    console.change(passkeys.revoke, signers_passkey(console))
    assert not is_covered(agent)
    assert "It covers nothing now" in console.second.page("/permissions")


def test_nothing_is_dispatched_after_it_has_ended(console, agent, reviewer, bank, target, later):
    console.adopt(PAYMENTS_POLICY)
    grant(agent, reviewer, **TO_SUPPLIES)
    payment = agent.propose(transfer("10"))
    later(hours=1)
    work(bank)
    assert (payment["status"], agent.status(payment)) == ("authorized", "proposal")


def test_a_veto_stops_the_same_call_that_was_covered_beside_it(agent, reviewer):
    grant(agent, reviewer)
    one, same = agent.propose(write("/srv/app/a")), agent.propose(write("/srv/app/a"))
    reviewer.decide("reject", one)
    refused(agent.act(same, "claim"), 409, "not_authorized")


def test_a_revoked_token_sends_what_no_one_saw_back_to_review(console, agent, reviewer, bank):
    console.adopt(PAYMENTS_POLICY)
    grant(agent, reviewer, **TO_SUPPLIES)
    payment = agent.propose(transfer("10"))
    console.change(agents.revoke_token, directory.current().tokens_of(console.agent_id)[0].id)
    work(bank)
    assert Proposal.objects.get(id=payment["id"]).status == "proposal"


def test_any_reviewer_revokes_it_at_once(console, agent, reviewer):
    permission = grant(agent, reviewer)
    claimed, waiting = agent.propose(write()), agent.propose(write())
    ok(agent.act(claimed, "claim"))
    listed = console.third.page("/permissions")
    assert "2 used, <b>48 left" in listed
    assert claimed["id"] in listed
    assert revoke(console.treasurer, permission).status_code == 403
    assert revoke(console.third, claimed).status_code == 404
    assert [revoke(console.third, permission).status_code for _ in range(2)] == [200, 200]
    assert (agent.status(claimed), agent.status(waiting), is_covered(agent)) == ("executing", "proposal", False)
    assert [each.actor for each in console.events(permission) if each.kind.name == "permission.revoked"] == [
        console.third.id
    ]
    assert "No permission is in force" in reviewer.page("/permissions")
    assert "revoked it" in reviewer.page(permission)
    assert permission["id"] in reviewer.page(claimed)
    proven(claimed)


def test_a_revocation_cannot_be_undone_in_the_database(agent, reviewer):
    revoke(reviewer, grant(agent, reviewer))
    with intruder() as cursor:
        cursor.execute("UPDATE permissions_permission SET revoked_at = NULL, revoked_by = ''")
    assert not is_covered(agent)
    assert Alarm.objects.exists()


def test_its_uses_survive_a_recount(agent, reviewer):
    grant(agent, reviewer, times=2)
    ok(agent.act(agent.propose(write()), "claim"))
    assert is_covered(agent)
    rebuild_totals.after_upgrade()
    assert not is_covered(agent)


def test_a_restore_ends_them_all(console, agent, reviewer, bank, backup):  # noqa: F811
    permission = grant(agent, reviewer)
    waiting = agent.propose(write())
    put_back = backup()
    ok(agent.act(waiting, "withdraw"))
    ok(agent.act(agent.propose(write()), "claim"))
    put_back()
    assert restore.is_undetected()
    recover(console, bank)
    assert (agent.status(waiting), is_covered(agent)) == ("proposal", False)
    assert "A restore of the database ended it" in reviewer.page(permission)
    proven(waiting)


def test_retention_erases_it_only_after_it_has_ended(console, agent, reviewer, later):
    console.adopt(DEMO_POLICY.replace(": 1d", ": 3d"))
    permission = grant(agent, reviewer, seconds=3 * 86_400)
    refusal = console.compliance.ask("erase_proposal", proposal=permission["id"], reason="A request")
    assert "Revoke it first" in refusal.text
    console.change(retention.set_days, 1)
    later(days=2)
    retention.erase_expired()
    ok(agent.act(covered := agent.propose(write()), "claim"))
    later(days=3)
    retention.erase_expired()
    assert Proposal.objects.get(id=permission["id"]).summary == "(erased)"
    assert "one of the two documents is erased" in proven(covered)
