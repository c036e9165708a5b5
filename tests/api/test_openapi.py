import jsonschema
from lxml import html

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


def test_the_docs_list_every_call_and_load_nothing_from_elsewhere():
    response = client().get("/api/v1/docs")
    page = html.fromstring(response.text)
    paths = ok(client().get("/api/v1/openapi.json"))["paths"]
    assert set(page.xpath("//section/h2/code/text()")) == set(paths)
    assert set(page.xpath("//a[starts-with(@href, '#')]/@href")) <= {f"#{id}" for id in page.xpath("//@id")}
    assert {link[0] for _, _, link, _ in page.iterlinks() if link} == {"/", "#"}
    assert "default-src 'none'" in response.headers["Content-Security-Policy"]


def test_an_agent_gets_the_schemas_of_its_own_actions(console):
    [action] = ok(console.add_agent(actions=["tool.call"]).http.get("/api/v1/actions"))["actions"]
    assert (action["name"], action["parameters"]["required"]) == ("tool.call", ["tool", "arguments"])
