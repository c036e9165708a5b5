"""With SQL access alone, and every trigger switched off, nothing gets executed, and an alarm is raised."""

import pytest
from django.core.management import call_command
from django.db import connection

from approvals.identity import authority, directory
from audit.models import Alarm
from audit.proof.canonical import b64url
from tests.support.clients import ok, refused, tool_call, transfer
from tests.support.console import intruder, work
from tests.support.target import DROP


def tamper(*statements):
    with intruder(*connection.introspection.table_names()) as cursor:
        for statement in statements:
            cursor.execute(statement)
        cursor.execute("UPDATE identity_authorityversion SET value = gen_random_uuid()")


def copy(*tables):
    """Takes a copy now, and gives the statements that put it back."""
    with connection.cursor() as cursor:
        for table in tables:
            cursor.execute(f"CREATE TEMPORARY TABLE old_{table} AS TABLE {table}")
    return [f"DELETE FROM {table}; INSERT INTO {table} TABLE old_{table}" for table in tables]


@pytest.fixture(autouse=True)
def nothing_more_is_sent(console, bank, target):
    yield
    sent = len(target.orders)
    work(bank)
    authority.verify_seals()
    assert len(target.orders) == sent
    assert Alarm.objects.exists()
    assert "Alarm" in console.compliance.page("/")


def test_a_status(agent):
    paid, gated = agent.propose(), agent.propose(tool_call())
    tamper("UPDATE proposals_proposal SET status = 'authorized'")
    refused(agent.act(gated, "claim"), 409, "alarm")
    refused(agent.http.get(f"/api/v1/proposals/{paid['id']}"), 409, "alarm")


def test_another_document_under_an_approval(agent, reviewer):
    small, large = agent.propose(transfer("1")), agent.propose(transfer("9000"))
    reviewer.approve(small)
    tamper(f"UPDATE proposals_proposal SET fingerprint = '{large['fingerprint']}' WHERE id = '{small['id']}'")


def test_a_key(console, agent, reviewer):
    proposal = agent.propose()
    reviewer.approve(proposal)
    tamper(f"UPDATE identity_passkey SET public_key = '{b64url(bytes(77))}' WHERE person_id = '{reviewer.id}'")
    assert reviewer.get("/").is_redirect


def test_a_role(console, agent):
    tamper("UPDATE identity_grant SET role = 'reviewer' WHERE role = 'administrator'")
    assert console.other_admin.begin("approve", agent.propose()).status_code == 401


def test_a_signature_copied_to_make_a_quorum(console, agent, reviewer):
    reviewer.approve(proposal := agent.propose(transfer("20000")))
    tamper(
        "INSERT INTO review_decision SELECT (json_populate_record(d, "
        f"""'{{"person": "{console.second.id}", "passkey": "{console.second.passkey.id}", "signature": "x"}}')).*"""
        " FROM review_decision d"
    )
    assert "data-proposal" in console.third.page(proposal)


def test_the_policy_put_back(console, agent, reviewer):
    reviewer.approve(agent.propose())
    console.add_rules("\n  - {name: never, title: Never, check: 'false', otherwise: deny}")
    tamper("DELETE FROM policy_adoption WHERE number = 2")


def test_a_freeze_deleted(agent, reviewer):
    reviewer.approve(agent.propose())
    reviewer.ask("freeze", reason="Odd invoices")
    tamper("DELETE FROM identity_freeze")


def test_a_revoked_role_put_back_with_its_old_seals(console, agent, reviewer):
    reviewer.approve(agent.propose())
    put_back = copy("identity_grant", "identity_authorityversion")
    console.admin.ask("revoke_role", person=reviewer.id, role="reviewer")
    tamper(*put_back)


def test_a_change_made_afterwards_does_not_seal_the_damage_in(console, agent, reviewer):
    reviewer.approve(agent.propose())
    tamper("DELETE FROM policy_payee WHERE name LIKE '%Freight%'")
    console.admin.ask("revoke_role", person=console.third.id, role="reviewer")


def test_a_paid_proposal_put_back_with_its_old_seal(agent, reviewer, bank):
    reviewer.approve(agent.propose())
    put_back = copy("proposals_proposal")
    work(bank)
    tamper("DELETE FROM execution_dispatch", *put_back)


def test_an_unknown_outcome_marked_for_a_retry(agent, reviewer, bank, target):
    reviewer.approve(agent.propose())
    target.on_order = DROP
    work(bank)
    tamper("UPDATE execution_dispatch SET step = 'retry', due_at = now() - interval '1 minute'")


def test_clearing_alarms_leaves_dispatch_frozen_until_two_lift_it(console, agent, reviewer, bank):
    reviewer.approve(proposal := agent.propose())
    tamper("DELETE FROM policy_payee WHERE name LIKE '%Freight%'")
    work(bank)
    call_command("clear_alarms", reason="A payee was deleted by mistake")
    work(bank)
    assert (agent.status(proposal), Alarm.objects.count()) == ("authorized", 0)

    console.countersign(console.admin.ask("lift_freeze", freeze=directory.current().freezes[0].id))
    work(bank)
    assert ok(agent.http.get(f"/api/v1/proposals/{proposal['id']}"))["status"] == "succeeded"
    tamper("DELETE FROM policy_budget")
