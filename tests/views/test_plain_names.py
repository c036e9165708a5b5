import re

from approvals import actions
from approvals.control import action_names, catalogue
from tests.support.clients import tool_call
from tests.support.console import DEMO_POLICY
from tests.views.reading import words


def test_every_built_in_action_and_change_has_words_of_its_own():
    assert action_names.NOUNS.keys() >= {*actions.BUILT_IN, *catalogue.change_classes()}
    assert len(set(map(str, action_names.NOUNS.values()))) == len(action_names.NOUNS)


def test_the_inbox_names_actions_in_words(console, agent):
    agent.propose(tool_call())
    console.admin.ask("set_budget", holder=console.agent_id, currency="EUR", period="day", limit="5")
    assert 'data-kind="budget change"' in console.other_admin.page("/")
    page = words(console.other_admin.page("/?show=open"))
    assert "· budget change" in page
    assert not [name for name in action_names.NOUNS if name in page]


def test_the_digest_of_a_policy_is_folded_away(console):
    proposed = console.admin.ask("adopt_policy", source=DEMO_POLICY + "# Revised\n").headers["HX-Redirect"]
    page = console.other_admin.page(proposed)
    assert "Digest of the policy that it replaces" in page
    assert "sha256:" not in words(re.sub(r"(?s)<details.*?</details>", "", page))
