"""Asking for a permission, who must sign it, and what policy admits."""

import pytest

from approvals.identity import freezes
from approvals.identity.models import Freeze
from approvals.permissions import activation
from approvals.policy.rules import Policy
from approvals.policy.yaml_file import ConfigError
from tests.permissions.support import PAYMENTS_POLICY, TO_SUPPLIES, asking, grant, is_covered, write
from tests.support.clients import ok, refused
from tests.support.console import DEMO_POLICY

NONE_ADMITTED = DEMO_POLICY.replace("    permission_up_to: 1d\n", "")


def test_it_is_in_force_as_soon_as_one_reviewer_has_signed(agent, reviewer):
    request, earlier = agent.propose(asking()), agent.propose(write())
    assert request["summary"] == "Allow write_file (tool.call) 50 times in 1 hour"
    assert request["status"] == "proposal"
    assert not is_covered(agent)
    assert reviewer.approve(request)["items"][0]["status"] == "succeeded"
    assert is_covered(agent)
    assert agent.status(earlier) == "proposal"


def test_the_page_says_it_all(console, agent, reviewer):
    console.adopt(PAYMENTS_POLICY)
    page = " ".join(reviewer.page(agent.propose(asking())).split())
    for words in ("<b>50 times</b>", "<b>1 hour</b>", "write_file", "/srv/app", "anything at all", "can lead out"):
        assert words in page
    request = agent.propose(asking())
    assert "can lead out" in reviewer.page(f"/batch?pick={request['id']}.{request['assessment'][-12:]}")
    page = reviewer.page(agent.propose(asking(**TO_SUPPLIES)))
    assert "The most that it can cost is <b>€250.00</b>" in page
    assert "is at most <var>100.00</var>" in page
    assert "DE89370400440532013000" in page
    assert "<i>" not in reviewer.page(
        agent.propose(asking(match={"/<i>": {"under": "/<i>"}, "/tool": {"one_of": ["<i>"]}}))
    )


def test_bad_terms_are_refused_with_the_cause(console, agent):
    console.adopt(PAYMENTS_POLICY)
    for terms, words in [
        ({"action": "console.set_policy"}, "only for"),
        ({"action": "permission.request"}, "only for"),
        ({"seconds": 86_401}, "at most 86400 seconds"),
        ({"times": 0}, "greater than"),
        ({"action": "payment.transfer"}, "needs a total"),
        ({"total": "5"}, "go together"),
        ({"total": "0.001", "currency": "EUR"}, "never rounded"),
        ({"match": {"": "any"}}, "JSON Pointer"),
        ({"match": {"/a": "any", "/a/b": {"one_of": [1]}}}, "lies inside"),
        ({"match": {"/a": {"like": "x"}}}, "one_of"),
        ({"match": {"/a": {"one_of": []}}}, "1 to 100"),
        ({"match": {"/a": {"at_most": -1}}}, "not negative"),
        ({"match": {"/a": {"at_most": 1, "one_of": [2]}}}, "Write"),
        ({"match": {"/a": {"under": "/srv/../etc"}}}, "absolute path"),
        ({"match": {"/a": {"under": "srv"}}}, "absolute path"),
        ({"match": {"/a": {"one_of": ["x" * 20_000]}}}, "bytes"),
    ]:
        assert words in ok(agent.send(asking(**terms)), 422)["detail"], terms


def test_by_default_no_action_admits_one(console, agent):
    console.adopt(NONE_ADMITTED)
    assert "no such action" in ok(agent.send(asking()), 422)["detail"]


def test_an_agent_needs_the_right_to_ask_and_the_action_itself(console):
    for actions in (["tool.call"], ["permission.request"]):
        refused(console.add_agent(actions=actions).send(asking()), 403, "action_not_granted")


@pytest.mark.parametrize("action", ["permission.request", "tool.call"])
def test_it_needs_its_own_rules_and_what_the_action_always_demands(console, agent, action):
    console.add_rules(f"  - {{name: two, title: Two, actions: [{action}], require: {{any: 2}}}}\n")
    request = agent.propose(asking())
    console.reviewer.approve(request)
    assert not is_covered(agent)
    console.second.approve(request)
    assert is_covered(agent)


def test_a_restricted_actions_permission_is_for_its_group(console, agent, reviewer):
    console.adopt(DEMO_POLICY.replace("    mode: gate\n", "    mode: gate\n    visible_to: [ops]\n"))
    insider = console.add_person("reviewer", "reviewer:ops")
    request = agent.propose(asking())
    assert reviewer.get(request["review_url"]).status_code == 404
    assert reviewer.begin("approve", request).status_code == 404
    insider.approve(request)
    assert is_covered(agent)
    assert "write_file" in insider.page("/permissions")
    assert "write_file" not in reviewer.page("/permissions") + reviewer.page("/?show=all")


def test_no_allowance_covers_it():
    allowance = (
        "allow:\n  - {name: a, title: A, action: permission.request, when: 'true', times_24h: 5,"
        " owner: O, justification: J, review_by: 2099-01-01, sample: 1%}\n"
    )
    with pytest.raises(ConfigError, match="no allowance can cover one"):
        Policy(DEMO_POLICY + allowance)


def test_a_stored_policy_with_its_own_action_of_that_name_still_works(console, agent, reviewer):
    own = "actions:\n  permission.request: {mode: gate, summary: Ask, schema: {type: object}}\n"
    console.adopt(own)
    request = agent.propose(asking(anything=1))
    reviewer.approve(request)
    assert agent.status(request) == "authorized"
    assert "Standing permission" not in reviewer.page(request)


def test_it_is_denied_if_policy_stops_admitting_it_before_it_is_signed(console, agent, reviewer):
    request = agent.propose(asking())
    console.adopt(DEMO_POLICY.replace("up_to: 1d", "up_to: 10m"))
    reviewer.approve(request)
    assert agent.status(request) == "denied"


def test_a_freeze_holds_it_back(console, agent, reviewer):
    console.change(freezes.freeze, reason="A test")
    request = agent.propose(asking())
    reviewer.approve(request)
    activation.activate_authorized()
    assert (agent.status(request), is_covered(agent)) == ("authorized", False)
    console.change(freezes.lift, Freeze.objects.get().id)
    activation.activate_authorized()
    assert (agent.status(request), is_covered(agent)) == ("succeeded", True)


def test_the_agents_owner_cannot_sign_one(console):
    console.adopt(DEMO_POLICY.replace("    mode: gate\n", "    mode: gate\n    owner_confirms: true\n"))
    agent = console.add_agent(owner=console.reviewer, actions=["tool.call", "permission.request"])
    refused(console.reviewer.begin("approve", agent.propose(asking())), 403, "cannot_approve")
    grant(agent, console.second)
    assert is_covered(agent)
