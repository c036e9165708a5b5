import re

from tests.support.clients import Agent, refused
from tests.support.console import client
from tests.views.reading import words


def test_a_freeze_names_its_agent_lists_what_it_holds_back_and_tells_the_agent(console, agent, reviewer):
    other = console.add_agent()
    held, free, undecided = agent.propose(), other.propose(), agent.propose()
    reviewer.approve(held, free)
    reviewer.ask("freeze", agent=console.agent_id, reason="Odd invoices")

    assert "The agent payables-agent is frozen" in words(reviewer.page("/"))
    page = reviewer.page("/freeze")
    assert [each["id"] in page for each in (held, free, undecided)] == [True, False, False]
    assert "held back by a freeze" in agent.read(held)["reason"]
    assert "freeze" not in other.read(free)["reason"]

    reviewer.ask("freeze", reason="Audit")
    assert "Everything is frozen: Audit" in words(reviewer.page("/"))
    assert free["id"] in reviewer.page("/freeze")
    assert "held back by a freeze" in other.read(free)["reason"]


def test_a_token_that_awaits_its_signature_is_told_so(console):
    token = re.search(r"cs_[\w-]+", console.admin.submit("/admin/tokens", agent=console.agent_id).text)[0]
    problem = refused(Agent(client(), token).send({}), 401, "unknown_token")
    assert "once an administrator has signed" in problem["detail"]
