"""The permission of the manual, and proposals that it covers."""

import itertools
import re

from tests.support.clients import SUPPLIES, item, ok, tool_call
from tests.support.console import DEMO_POLICY

MATCH = {"/tool": {"one_of": ["write_file"]}, "/arguments/path": {"under": "/srv/app"}, "/arguments/content": "any"}
TO_SUPPLIES = {
    "action": "payment.transfer",
    "match": {
        "/amount": {"at_most": "100.00"},
        "/currency": "any",
        "/payee": {"one_of": [SUPPLIES]},
        "/reference": "any",
        "/execute_on": "any",
    },
    "total": "250.00",
    "currency": "EUR",
}
PAYMENTS_POLICY = DEMO_POLICY.replace("    executor: bank\n", "    executor: bank\n    permission_up_to: 7d\n")
_files = itertools.count(1)


def asking(claims=None, **terms):
    parameters = {"action": "tool.call", "times": 50, "seconds": 3600, "match": MATCH} | terms
    return {"status": "proposal", "action": "permission.request", "parameters": parameters, **(claims or {})}


def write(path=None, **rest):
    return tool_call({"path": path or f"/srv/app/{next(_files)}.txt", "content": "text"}, "write_file", **rest)


def grant(agent, *signers, claims=None, **terms):
    request = agent.propose(asking(claims, **terms))
    for signer in signers:
        signer.approve(request)
    assert agent.status(request) == "succeeded"
    return request


def is_covered(agent, body=None):
    return {"authorized": True, "proposal": False}[agent.propose(body or write())["status"]]


def revoke(person, permission):
    return person.submit(f"/proposals/{permission['id']}/revoke")


def offer(person, proposal, terms=None):
    """The first request of "Approve and allow similar", as the page makes it."""
    terms = terms or re.search(r'data-terms="(.*?)"', person.page(proposal))[1]
    return person.post(f"/proposals/{proposal['id']}/offer", {"fingerprint": proposal["fingerprint"], "terms": terms})


def approve_and_allow_similar(person, proposal):
    [offered] = ok(offer(person, proposal))["items"]
    permission = offered | {"id": offered["proposal"]}
    effects = {offered["proposal"]: offered["effect"]}
    effects[proposal["id"]] = re.search(r'data-effect="(.*?)"', person.page(proposal))[1]
    intent = {"decision": "approve", "items": [item(proposal), item(permission)], "effects": effects}
    begun = ok(person.post("/sign/begin", intent))
    credential = person.passkey.get(begun["options"])
    ok(person.finish({"statement": begun["statement"], "credential": credential, "effects": effects}))
    return permission
