from tests.support.clients import ok, refused, tool_call


def listed(agent, **query):
    return ok(agent.http.get("/api/v1/proposals", params=query))


def ids(page):
    return [proposal["id"] for proposal in page["proposals"]]


def test_pages_run_from_newest_to_oldest_across_statuses(console, agent):
    theirs = console.add_agent().propose()
    made = [agent.propose(tool_call()) for _ in range(5)][::-1]
    for proposal in made[1::2]:
        ok(agent.act(proposal, "withdraw"))
    expected = [proposal["id"] for proposal in made]

    first = listed(agent, limit=3)
    second = listed(agent, limit=2, before=first["before"])
    assert (ids(first) + ids(second), second["before"]) == (expected, None)
    assert ids(listed(agent, status="withdrawn")) == expected[1::2]
    assert ids(listed(agent, status=["proposal", "failed", "proposal"])) == expected[::2]
    refused(agent.http.get("/api/v1/proposals", params={"before": theirs["id"]}), 404, "not_found")
    assert refused(agent.http.get("/api/v1/proposals?status=paid"), 422, "invalid")["field"].startswith("status")


def test_a_key_finds_its_own_agents_proposal(console, agent):
    proposal = ok(agent.send(tool_call(), "order 88/a"), 201)
    revised = ok(agent.act(proposal, "revisions", tool_call({}), "order 88/b"), 201)
    assert listed(agent, key="order 88/a")["proposals"] == listed(agent, key="order 88/b")["proposals"] == [revised]
    assert ids(listed(agent, key="order 89")) == ids(listed(console.add_agent(), key="order 88/a")) == []


def test_many_documents_are_the_agents_own(console, agent):
    own, other = agent.propose(), console.add_agent().propose()
    found = agent.http.get("/api/v1/documents", params={"id": [own["id"], other["id"], "\0"]}).json()
    assert found == {"documents": {own["id"]: agent.document(own).text}}
    assert [agent.http.get("/api/v1/documents", params={"id": ["a"] * n}).status_code for n in (0, 101)] == [422, 422]
