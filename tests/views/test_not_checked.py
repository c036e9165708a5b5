"""What no check looked at is never shown as free of warnings."""

import pytest

from approvals.policy.rules import Policy
from tests.support.clients import tool_call, transfer
from tests.support.console import DEMO_POLICY
from tests.views.reading import batch_of, picks, words

DANGER = tool_call({"command": "rm -rf ~/"}, tool="Bash")


def rule(terms):
    return f"\n  - {{name: extra, title: An extra rule, actions: [tool.call], {terms}}}\n"


def not_checked_on(reviewer, proposal):
    inbox = reviewer.page("/")
    pages = {"inbox": inbox, "review": reviewer.page(proposal), "batch": reviewer.page(batch_of(picks(inbox)))}
    assert ("No warnings" in words(inbox)) != ("Not checked" in words(inbox))
    return {name for name, page in pages.items() if "Not checked" in words(page)}


@pytest.mark.parametrize(
    "rules",
    [
        "",
        rule("""check: 'agent.name != "parameters.command"', otherwise: warn"""),
        rule("""check: 'parameters.tool == "Bash" && parameters["tool"] != "x"', otherwise: warn"""),
        rule("""when: 'parameters.arguments.command == "ls"', check: 'size(parameters) > 0', otherwise: warn"""),
        rule("""when: 'parameters.arguments.command != ""', require: {any: 2}"""),
        rule("""check: 'parameters.arguments.path == "/tmp"', otherwise: warn"""),
    ],
    ids=["no rule", "the agent", "the tool's name", "does not apply", "only asks for people", "not evaluable"],
)
def test_a_call_whose_content_no_check_judged_says_so_everywhere(console, agent, reviewer, rules):
    console.add_rules(rules)
    proposal = agent.propose(DANGER)
    assert not_checked_on(reviewer, proposal) == {"inbox", "review", "batch"}
    assert "data-by-hand" in reviewer.page("/")


@pytest.mark.parametrize("body", [tool_call({"command": "ls"}, tool="Bash"), transfer()])
def test_what_a_check_judged_has_no_warnings(console, agent, reviewer, body):
    console.add_rules(rule("""check: '!parameters.arguments.command.contains("sudo")', otherwise: warn"""))
    assert not_checked_on(reviewer, agent.propose(body)) == set()
    assert "No warnings" in reviewer.page("/")
    assert "data-by-hand" not in reviewer.page("/")


def test_a_rule_that_came_later_has_checked_nothing(console, agent, reviewer):
    proposal = agent.propose(DANGER)
    console.add_rules(rule("check: 'size(parameters.arguments) > 0', otherwise: warn"))
    assert not_checked_on(reviewer, proposal) == {"inbox", "review", "batch"}


@pytest.mark.parametrize(("path", "checks"), [("open", set()), ("{tool}", set()), ("{arguments.command}", {"extra"})])
def test_a_source_judges_the_content_only_if_it_is_told_of_it(path, checks):
    source = f"sources: {{ok: {{title: Safe, url: 'https://example.org/{path}', type: boolean, max_age: 1m}}}}"
    policy = Policy(DEMO_POLICY + rule("check: source.ok, otherwise: warn") + source)
    assert policy.content_checks("tool.call") == checks
