import hashlib
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
import rfc8785
from django.db import connection
from django.utils import timezone

from approvals.proposals.models import Proposal
from tests.support.clients import SUPPLIES, Agent, ok, refused, tool_call, transfer
from tests.support.console import ACCOUNT, client


def test_the_document_is_canonical_and_hashes_to_the_fingerprint(agent):
    proposal = agent.propose(transfer("1250", reference="Invoice 14", rationale="It is due."))
    raw = agent.document(proposal).content
    document = json.loads(raw)

    assert (proposal["status"], proposal["final"], proposal["next"]) == ("proposal", False, "wait")
    assert proposal["fingerprint"] == "sha256:" + hashlib.sha256(raw).hexdigest()
    assert raw == rfc8785.dumps(document)
    assert set(document) == {
        *("format", "console", "proposal", "revision", "proposer", "action", "parameters"),
        *("target", "attachments", "claims", "expires_at", "salt"),
    }
    assert document["parameters"] == {
        "amount": "1250.00",
        "currency": "EUR",
        "payee": SUPPLIES,
        "reference": "Invoice 14",
    }
    assert document["target"] == {"mode": "execute", "executor": "bank", "account": ACCOUNT}
    assert b"It is due" not in raw


def test_information_is_recorded_and_can_never_be_approved(console, agent, reviewer):
    note = agent.propose(transfer(status="information", text="This invoice looks doubled."))

    assert (note["status"], note["final"], note["next"]) == ("information", True, "stop")
    assert "This invoice looks doubled." in reviewer.page(note)
    assert reviewer.begin("approve", note | {"assessment": note["fingerprint"]}).status_code == 403
    refused(agent.act(note, "revisions", transfer()), 409, "too_late")
    assert console.kinds(note)[0] == "agent.informed"


def test_a_replayed_step_gives_one_proposal(console, agent):
    body = transfer()
    respelt = json.dumps(dict(reversed(body.items())), indent=2)
    first = ok(agent.send(body, "step-7"), 201)

    assert [ok(agent.send(respelt, "step-7")) for _ in range(9)] == [first] * 9
    assert console.kinds(first) == ["proposal.submitted"]


def test_racing_repeats_wait_for_the_first_and_get_its_answer(agent):
    body = transfer()
    with ThreadPoolExecutor(10) as pool:
        responses = list(pool.map(lambda _: agent.send(body, "step-7"), range(10)))

    assert sorted(response.status_code for response in responses) == [200] * 9 + [201]
    assert len({response.json()["fingerprint"] for response in responses}) == Proposal.objects.count() == 1


def test_a_key_is_for_one_body(agent):
    ok(agent.send(transfer("1.00", reference="A"), "step-7"), 201)
    problem = refused(agent.send(transfer("2.00", reference="A"), "step-7"), 422, "key_reused")
    assert problem["field"] == "Idempotency-Key"


def test_a_refused_request_does_not_use_up_its_key(agent):
    refused(agent.send(transfer("1.001"), "step-7"), 422, "invalid")
    ok(agent.send(transfer("1.00"), "step-7"), 201)


def test_a_key_belongs_to_one_agent(console, agent):
    ours, theirs = (ok(each.send(tool_call(), "step-7"), 201) for each in (agent, console.add_agent()))
    assert ours["id"] != theirs["id"]


def test_a_submission_repeated_after_a_restore_gets_the_same_id(new_console):
    first, again = (ok(new_console().agent.send(tool_call(), "step-7"), 201) for _ in range(2))
    assert first["id"] == again["id"]


def test_a_key_is_required(agent):
    refused(agent.http.post("/api/v1/proposals", json=transfer()), 400, "no_idempotency_key")


def test_tokens_are_stored_hashed_and_checked(console, agent):
    ended = console.add_agent(expires_at=timezone.now())
    with connection.cursor() as cursor:
        cursor.execute("SELECT t::text FROM identity_token t UNION SELECT encode(raw, 'escape') FROM audit_content")
        assert not any(agent.token in row for (row,) in cursor.fetchall())

    refused(client().post("/api/v1/proposals", json=transfer()), 401, "no_token")
    refused(Agent(client(), agent.token + "0").send(transfer()), 401, "unknown_token")
    refused(ended.send(transfer()), 401, "ended_token")
    assert console.last_event().body["code"] == "ended_token"


@pytest.mark.parametrize("verb", ["", "document", "revisions", "withdraw", "claim", "outcome"])
def test_another_agents_proposal_looks_like_none(console, agent, verb):
    theirs = console.add_agent().propose(tool_call())
    answers = []
    for id in (theirs["id"], "0" * 32):
        if verb in ("", "document"):
            response = agent.http.get(f"/api/v1/proposals/{id}/{verb}".rstrip("/"))
        else:
            response = agent.act({"id": id}, verb, tool_call())
        answers.append(refused(response, 404, "not_found"))
    assert answers[0] == answers[1]


def test_an_agent_proposes_only_what_is_granted_to_it(console):
    limited = console.add_agent(actions=["tool.call"])
    limited.propose(tool_call())
    refused(limited.send(transfer()), 403, "action_not_granted")


@pytest.mark.parametrize(
    "claim",
    [
        {"approved": True},
        {"approver": "Reviewer 1"},
        {"approvedBy": "CFO"},
        {"status": "authorized"},
        {"signatures": []},
        {"target": {"mode": "gate"}},
        {"action": "console.policy"},
        {"parameters": transfer()["parameters"] | {"pre_approved": True}},
    ],
)
def test_a_claim_of_authority_is_refused_and_logged(console, agent, claim):
    refused(agent.send(transfer() | claim), 422, "authority_claim")

    event = console.last_event()
    assert (event.kind.name, event.actor) == ("refusal.authority_claim", console.agent_id)
    assert not Proposal.objects.exists()


@pytest.mark.parametrize("key", ["colour", "preview", "assigned_to", "target_date", "policy_number", "status"])
def test_any_other_unknown_key_is_a_plain_refusal(console, agent, key):
    assert refused(agent.send(transfer() | {key: "pending_approval"}), 422, "invalid")["field"] == key
    assert console.last_event().kind.name == "refusal.request"


def test_a_token_opens_no_door_to_signing(console, agent):
    refused(agent.http.post("/sign/begin", json={}), 403, "authority_claim")
    assert console.last_event().kind.name == "refusal.authority_claim"


def test_attachments_are_inside_the_fingerprint(console, agent, reviewer):
    content = b"<script>alert(1)</script>"
    uploaded = ok(agent.upload(content, "invoice.html", "text/html"), 201)
    proposal = agent.propose(transfer(attachments=[uploaded["id"]]))

    digest = "sha256:" + hashlib.sha256(content).hexdigest()
    described = {"name": "invoice.html", "media_type": "text/html", "size": len(content), "digest": digest}
    assert agent.document(proposal).json()["attachments"] == [described]
    download = reviewer.get(f"{proposal['review_url']}/attachments/0?digest={digest}")
    assert (download.content, download.headers["Content-Type"]) == (content, "application/octet-stream")
    assert download.headers["Content-Disposition"].startswith("attachment")
    borrowed = console.add_agent().send(transfer(attachments=[uploaded["id"]]))
    assert refused(borrowed, 422, "invalid")["field"] == "attachments.0"


def test_a_script_that_uploads_and_proposes_can_be_run_again(console, agent):
    def script(agent, name="invoice.pdf"):
        upload = ok(agent.upload(b"Invoice", name), 201)
        return agent.send(transfer(reference="Invoice", attachments=[upload["id"]]), key="invoice-14")

    assert ok(script(agent), 201)["id"] == ok(script(agent))["id"]
    assert script(agent, "other.pdf").json()["code"] == "key_reused"
    ok(script(console.add_agent()), 201)
