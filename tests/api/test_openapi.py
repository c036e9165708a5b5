import jsonschema

from tests.support.clients import ok, tool_call, transfer
from tests.support.console import client


def test_requests_and_replies_fit_the_published_schema(agent, reviewer):
    described = ok(client().get("/api/v1/openapi.json"))

    def check(value, path, method, *place):
        part = described["paths"][f"/api/v1{path}"][method]
        for key in place:
            part = part[key]
        [content] = part["content"].values()
        jsonschema.validate(value, content["schema"] | {"components": described["components"]})

    proposal = agent.propose(tool_call())
    reviewer.approve(proposal)
    check(transfer(), "/proposals", "post", "requestBody")
    check(proposal, "/proposals", "post", "responses", "201")
    check(agent.send({}).json(), "/proposals", "post", "responses", "default")
    check(ok(agent.act(proposal, "claim")), "/proposals/{id}/claim", "post", "responses", "200")
    check(ok(agent.act(proposal, "outcome", {"status": "failed"})), "/proposals/{id}", "get", "responses", "200")
    assert set(proposal) == set(described["components"]["schemas"]["Reply"]["properties"])
