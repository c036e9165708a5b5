"""Correcting names, telling tokens apart, and retiring agents."""

import re

import pytest
from django.core.management import CommandError, call_command

from approvals.identity import directory
from tests.audit.evidence import proven
from tests.oversight.support import tables_with, words
from tests.support.clients import Agent, refused
from tests.support.console import client, proposed, work


def correct(asker, person, name, email=""):
    return asker.ask("correct_person", person=person.id, name=name, email=email)


def test_a_name_and_address_are_corrected_by_two_people(console, agent, reviewer):
    assert correct(console.second, reviewer, "Someone Else").status_code == 403
    stale = correct(console.admin, reviewer, "Stale")
    refused(console.admin.begin("approve", proposed(stale)), 403, "cannot_approve")
    assert console.countersign(correct(reviewer, reviewer, "Ada Quill", "ada@example.org")).status == "succeeded"
    assert console.countersign(stale).status == "failed"
    assert correct(console.admin, console.second, "Other", "ADA@example.org").status_code == 409

    reviewer.approve(proposal := agent.propose())
    assert "Ada Quill" in proven(proposal)
    assert "ada@example.org" in console.admin.page("/admin/people")


def test_namesakes_are_told_apart_and_erased_apart(console, reviewer):
    console.countersign(correct(console.admin, reviewer, "Ada Quill", "misspelt@example.org"))
    console.countersign(correct(console.admin, reviewer, "Kim Lee", "first@example.org"))
    assert console.admin.ask("add_person", name="Kim Lee", role="reviewer").status_code == 409
    added = console.countersign(
        console.admin.ask("add_person", name="Kim Lee", email="k2@example.org", role="reviewer")
    )
    granted = console.countersign(console.admin.ask("grant_role", person=reviewer.id, role="treasurer"))
    assert "Kim Lee (first@example.org)" in granted.summary

    console.admin.ask("remove_person", person=reviewer.id)
    erasure = console.admin.ask("erase_person", person=reviewer.id, reason="They asked for it")
    assert console.countersign(erasure).status == "succeeded"
    assert not tables_with("Ada Quill", "misspelt@example", "first@example", "Reviewer 1")
    assert "k2@example.org" in console.admin.page(added.get_absolute_url())
    proven({"id": granted.id})


def test_recovery_does_not_guess_between_namesakes(console, reviewer):
    console.countersign(correct(console.admin, reviewer, "Reviewer 2", "first@example.org"))
    console.admin.ask("remove_person", person=console.other_admin.id)
    with pytest.raises(CommandError, match="Several people"):
        call_command("recover", "Reviewer 2", reason="Lost")
    call_command("recover", "first@example.org", reason="Lost")
    assert "administrator" in directory.current().person(reviewer.id).roles


def test_a_token_shows_its_label_issuer_and_last_use(console):
    issued = console.admin.submit("/admin/tokens", agent=console.agent_id, label="Staging server")
    console.countersign(issued)

    def shown():
        return words(console.admin.page(f"/admin/agents/{console.agent_id}")).partition("Staging server")[2]

    assert "No use recorded Issued by Administrator 1" in shown()
    Agent(client(), re.search(r"cs_[\w-]+", issued.text)[0]).propose()
    assert "Last used around" in shown()


def test_a_retired_agent_can_do_nothing_and_nothing_of_its_is_sent(console, agent, reviewer, bank):
    waiting, approved = agent.propose(), agent.propose()
    reviewer.approve(approved)
    token = console.admin.submit("/admin/tokens", agent=console.agent_id)
    assert reviewer.ask("retire_agent", agent=console.agent_id).status_code == 403
    assert console.admin.ask("retire_agent", agent=console.agent_id).status_code == 200
    work(bank)

    refused(agent.send({}), 401, "ended_token")
    for proposal in (waiting, approved):
        assert "Its status is denied" in proven(proposal)
    assert console.countersign(token).status == "failed"
    again = console.admin.ask("set_agent", agent=console.agent_id, name="payables-agent", owner=console.admin.id)
    assert again.status_code == 409
    assert "Retired" in console.admin.page("/admin/agents")
