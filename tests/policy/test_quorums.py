import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from approvals.identity import people
from audit.proof.quorum import Quorum, Requirement
from countersign.testing.passkey import SYNCED
from tests.support.clients import refused, tool_call
from tests.support.console import DEMO_POLICY

GROUPS = st.sampled_from("abc")


@given(st.lists(GROUPS, max_size=4), st.booleans(), st.lists(st.sets(GROUPS), max_size=5))
def test_a_quorum_is_met_just_when_different_people_can_fill_its_seats(seats, ordered, signers):
    seatings = (itertools.combinations if ordered else itertools.permutations)(signers, len(seats))
    possible = any(all(seat in roles for seat, roles in zip(seats, seating, strict=True)) for seating in seatings)
    assert (not Quorum(tuple(seats), ordered).open_seats(signers)) == possible


@pytest.fixture
def require(console, agent):
    def proposal(terms):
        console.adopt(DEMO_POLICY + f"\n  - {{name: it, title: It, {terms}}}")
        return agent.propose(tool_call())

    return proposal


def test_someone_in_two_groups_fills_one_seat(console, agent, require):
    both, finance = console.add_person("reviewer:finance", "reviewer:legal"), console.add_person("reviewer:finance")
    proposal = require("require: {finance: 1, legal: 1}")
    refused(console.reviewer.begin("approve", proposal), 403, "not_a_reviewer")

    both.approve(proposal)
    assert agent.status(proposal) == "proposal"
    finance.approve(proposal)
    assert agent.status(proposal) == "authorized"


def test_groups_sign_in_order(console, agent, require):
    finance, legal = console.add_person("reviewer:finance"), console.add_person("reviewer:legal")
    proposal = require("require: {finance: 1, legal: 1}, in_order: true")
    assert "not your turn" in refused(legal.begin("approve", proposal), 403, "cannot_approve")["detail"]

    finance.approve(proposal)
    legal.approve(proposal)
    assert agent.status(proposal) == "authorized"


def test_no_signature_is_taken_that_would_leave_a_later_seat_empty_for_good(console, agent, require):
    both, finance = console.add_person("reviewer:finance", "reviewer:legal"), console.add_person("reviewer:finance")
    proposal = require("require: {finance: 1, legal: 1}, in_order: true")
    refused(both.begin("approve", proposal), 403, "cannot_approve")
    finance.approve(proposal)
    both.approve(proposal)
    assert agent.status(proposal) == "authorized"


@given(
    st.lists(st.lists(st.sampled_from(["r", "r:a", "r:b"]), min_size=1, max_size=3), min_size=1, max_size=3),
    st.booleans(),
)
def test_the_strictest_requirement_implies_each_of_its_parts(parts, ordered):
    requirements = [Requirement((Quorum(tuple(seats), ordered and not n),)) for n, seats in enumerate(parts)]
    assert all(Requirement.strictest(*requirements).implies(each) for each in requirements)


def test_a_role_counts_only_if_it_was_held_at_signing(console, agent, require):
    finance = console.add_person("reviewer:finance")
    proposal = require("require: {finance: 1, legal: 1}")
    finance.approve(proposal)
    console.change(people.set_roles, finance.id, ["reviewer:finance", "reviewer:legal"])
    refused(console.add_person("reviewer:finance").begin("approve", proposal), 403, "cannot_approve")


def test_device_bound_means_no_synced_passkey(console, agent, reviewer, require):
    proposal = require("device_bound: true")
    refused(console.add_person("reviewer", flags=SYNCED).begin("approve", proposal), 403, "cannot_approve")
    refused(reviewer.finish(reviewer.sign("approve", proposal, flags=SYNCED)), 403, "synced_passkey")
    reviewer.approve(proposal)
    assert agent.status(proposal) == "authorized"


def test_a_rule_can_shorten_the_expiry(reviewer, require, later):
    proposal = require("expires_in: 10m")
    later(minutes=10)
    assert "expired" in refused(reviewer.begin("approve", proposal), 409, "too_late")["detail"]


def test_an_unreachable_quorum_is_shown_as_such(console, reviewer, require):
    proposal = require("require: {any: 4}")
    assert "Too few people can sign" in reviewer.page(proposal)
    console.add_person("reviewer")
    assert "Too few people can sign" not in reviewer.page(proposal)
