"""No one person can become a quorum."""

import re

import pytest
from django.core.management import CommandError, call_command

from approvals.control import apply_changes
from approvals.identity import authority, directory
from approvals.policy import store
from approvals.policy.models import Payee
from audit import timeline
from countersign.testing.passkey import Passkey
from tests.support.clients import STRANGER, Person, ok, refused, transfer
from tests.support.console import client, newest_proposal, proposed


def invited(admin, person_id):
    """Someone who followed a link that this administrator made, and the proposal that their passkey awaits."""
    link = re.search(r"http://\S+/invitations/[\w-]+", admin.submit(f"/admin/people/{person_id}/invitation").text)[0]
    person = Person(client())
    assert ok(person.register(link))["onward"] == "/waiting"
    return person, newest_proposal()


def test_the_holder_of_a_link_cannot_make_it_count(console):
    console.countersign(console.admin.ask("add_person", name="New", role="reviewer"))
    new = next(each.id for each in directory.current().people.values() if each.name == "New")
    person, confirmation = invited(console.admin, new)

    assert person.get("/").headers["Location"] == "/waiting"
    refused(person.begin("approve", confirmation), 401, "signed_out")
    refused(Person(client(), person.passkey).sign_in(), 403, "unknown_passkey")
    refused(console.admin.begin("approve", confirmation), 403, "cannot_approve")
    code = re.search(r"[0-9A-F]{4}-[0-9A-F]{4}-[0-9A-F]{4}", person.page("/waiting"))[0]
    page, check = console.other_admin.page(confirmation), f"/proposals/{confirmation['id']}/code"
    assert code not in page
    assert 'value="approve"' not in page
    assert console.other_admin.submit(check, code="0000-0000-0000").status_code == 409
    assert console.other_admin.submit(check, code=code.lower().replace("-", " ")).status_code == 200
    assert 'value="approve"' in console.other_admin.page(confirmation)

    console.other_admin.approve(confirmation)
    apply_changes.apply_authorized()
    person.approve(console.agent.propose())


def test_an_administrators_lost_key_is_confirmed_by_two_reviewers(console):
    recovered, confirmation = invited(console.admin, console.other_admin.id)
    for involved in (console.admin, console.other_admin):
        assert involved.begin("approve", confirmation).status_code == 403

    for confirmer in (console.reviewer, console.second):
        assert recovered.get("/").is_redirect
        confirmer.approve(confirmation)
        apply_changes.apply_authorized()
    assert "Administrator 2" in recovered.page("/")


def test_a_second_passkey_takes_a_signature_from_the_first_and_adds_no_vote(console, agent, reviewer):
    second_key = Person(reviewer.http, Passkey(reviewer.passkey.origin))
    ok(second_key.register("/passkeys"))
    confirmation = newest_proposal()
    refused(second_key.finish(second_key.sign("approve", confirmation)), 403, "not_your_passkey")
    refused(console.admin.begin("approve", confirmation), 403, "not_a_reviewer")
    reviewer.approve(confirmation)
    apply_changes.apply_authorized()

    large = agent.propose(transfer("20000"))
    second_key.approve(large)
    refused(reviewer.begin("approve", large), 409, "already_signed")
    assert agent.status(large) == "proposal"


def test_a_new_link_cancels_the_one_before(console):
    first, _ = (console.admin.submit(f"/admin/people/{console.reviewer.id}/invitation").text for _ in range(2))
    assert client().get(re.search(r"http://\S+/invitations/[\w-]+", first)[0]).status_code == 410


def test_the_operator_can_recover_a_console_that_has_lost_an_administrator(console, capsys):
    with pytest.raises(CommandError, match="Two administrators can still sign"):
        call_command("recover", "Successor", reason="A test")
    console.admin.ask("remove_person", person=console.other_admin.id)
    call_command("recover", "Successor", reason="Administrator 2 has left")

    successor = Person(client())
    ok(successor.register(capsys.readouterr().out.strip()))
    assert (
        console.countersign(console.admin.ask("set_payee", **STRANGER, standing="known"), successor).status
        == "succeeded"
    )
    assert "console.recovered" in console.kinds()


@pytest.fixture
def founder(unfounded, capsys):
    call_command("init", "--administrator=Founder", "--reviewer=Founder")
    founder = Person(client())
    assert ok(founder.register(re.search(r"http://\S+", capsys.readouterr().out)[0]))["onward"] == "/"
    return founder


def test_a_sole_administrator_works_alone_and_the_record_says_so(founder):
    def alone(proposal):
        assert "works alone" in founder.page(proposal)
        founder.approve(proposal)
        apply_changes.apply_authorized()

    alone(first := proposed(founder.ask("add_person", name="Second", role="administrator")))
    assert timeline.for_subject(first["id"], 10)[0].body["requirement"]["proposer_signs"]
    left_over = proposed(founder.ask("set_payee", **STRANGER, standing="known"))
    second = next(each.id for each in directory.current().people.values() if each.name == "Second")
    alone(invited(founder, second)[1])

    alone(left_over)
    assert not Payee.objects.exists()
    refused(
        founder.begin("approve", proposed(founder.ask("set_payee", **STRANGER, standing="known"))),
        403,
        "cannot_approve",
    )


def test_init_runs_once_and_its_policy_sends_everything_to_a_person(founder):
    with pytest.raises(CommandError, match="set up already"):
        call_command("init", "--administrator=Intruder")
    assert not any(store.in_force(authority.version()).allowances.values())
