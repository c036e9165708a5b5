"""The rest executor, from the policy to the outcome, against a real socket."""

import json

import pytest

from approvals.actions import requests
from approvals.execution import restore
from approvals.execution.executors import config, rest
from approvals.identity import directory
from approvals.policy.yaml_file import ConfigError
from audit.models import Content
from audit.proof.content_reader import VerificationError
from tests.audit.evidence import proven
from tests.execution.test_http import keep_working
from tests.execution.test_restore import backup, lift  # noqa: F401
from tests.support.clients import refused
from tests.support.console import DEMO_POLICY, work
from tests.support.rest_api import RestApi

TOKEN = "sk_live_4f9a/c2e81b7d6035"
LOOK_UP = """
      look_up:
        get: "/v1/refunds/{proposal}"
        succeeded: response.body.state == "done"
        pending: response.body.state == "queued"
        not_received: response.body.state == "absent"
"""
POLICY = (
    """
actions:
  shop.refund:
    executor: bank
    summary: Refund order {order}
    schema: {type: object, properties: {order: {type: string}, cents: {type: integer}, ticket: {type: string}}}
    request:
      post: /v1/orders/{order}/refunds
      json: {amount: "{cents}", note: "Ticket {ticket}", key: "{proposal}"}
      succeeded: response.body.state == "done"
      pending: response.body.state == "queued"
      failed: response.body.declined
      reference: response.body.id
      detail: response.body.why"""
    + LOOK_UP
)
DONE, QUEUED, ABSENT = ((200, {"state": state, "id": "re/1"}) for state in ("done", "queued", "absent"))
CUT = None


class Script:
    on_order, on_look_up = DONE, (404, {})

    def __call__(self, request):
        return self.on_look_up if request.method == "GET" else self.on_order


@pytest.fixture
def script():
    return Script()


@pytest.fixture
def api(script):
    with RestApi(script) as api:
        yield api


@pytest.fixture
def agent(console):
    console.adopt(POLICY)
    return console.add_agent(actions=["shop.refund"])


@pytest.fixture
def approved(agent, reviewer):
    reviewer.approve(proposal := agent.propose(refund()))
    return proposal


def refund(**changes):
    parameters = {"order": "A/1 ü?", "cents": 1250, "ticket": "<T-7>"} | changes
    return {"status": "proposal", "action": "shop.refund", "parameters": parameters}


def shop(api, **options):
    return rest.build(rest.Settings(url=f"{api.url}/base/", headers={"Authorization": f"Bearer {TOKEN}"}, **options))


def test_the_request_that_was_shown_and_signed_is_what_is_sent(agent, reviewer, api):
    proposal = agent.propose(refund())
    document, page = agent.document(proposal), reviewer.page(f"/proposals/{proposal['id']}")
    reviewer.approve(proposal)
    work(shop(api))

    [sent] = api.requests
    assert (sent.method, sent.target) == ("POST", "/base/v1/orders/A%2F1%20%C3%BC%3F/refunds")
    assert json.loads(sent.body) == {"amount": 1250, "note": "Ticket <T-7>", "key": proposal["id"]}
    assert sent.headers == {
        "Host": api.url.removeprefix("http://"),
        "Authorization": f"Bearer {TOKEN}",
        "Idempotency-Key": proposal["id"],
        "Content-Type": "application/json",
        "Content-Length": str(len(sent.body)),
        "Accept-Encoding": "identity",
    }
    assert sent.body in document.content
    assert document.json()["format"] == "countersign/document/v2"
    for shown in ("/v1/orders/A%2F1%20%C3%BC%3F/refunds", "Ticket &lt;T-7&gt;", "response.body.declined"):
        assert shown in page
    reply = agent.read(proposal)
    assert (reply["status"], reply["result"]["reference"]) == ("succeeded", "re/1")


def test_a_value_that_would_change_the_address_is_refused_at_submission(agent):
    for path in ("/proposals", "/dry-run"):
        assert "order" in refused(agent.post(path, refund(order="..")), 422, "invalid")["detail"]


def test_each_answer_has_its_status(agent, reviewer, api, script):
    expected = [
        ((201, {"state": "done", "huge": 2**70, "odd": "\ud800"}), "succeeded"),
        (QUEUED, "executing"),
        ((200, {"declined": True}), "failed"),
        *(((status, {"state": "done"}), "failed") for status in (400, 401, 403, 404, 422)),
        *(((status, {"state": "done"}), "indeterminate") for status in (307, 402, 409, 500)),
        ((200, {"state": "done", "declined": True}), "indeterminate"),
        ((200, {"state": "done\0 not"}), "indeterminate"),
        ((200, {"declined": "yes"}), "indeterminate"),
        ((200, b'{"state": "no", "state": "done"}'), "indeterminate"),
        ((200, b'{"state": "done", "deep": %s}' % (b"[" * 900 + b"]" * 900)), "indeterminate"),
        ((200, b"<h1>OK</h1>"), "indeterminate"),
        ((200, {"state": "done", "padding": "x" * rest.MAX_BODY_BYTES}), "indeterminate"),
        (CUT, "indeterminate"),
        ((429, {}), "executing"),
    ]
    for script.on_order, status in expected:
        reviewer.approve(proposal := agent.propose(refund()))
        work(shop(api))
        assert agent.status(proposal) == status, str(script.on_order)[:80]
    assert len(api.writes) == len(expected)
    assert not any("elsewhere" in request.target for request in api.requests)


def test_a_look_up_that_is_not_a_2xx_changes_nothing(agent, approved, api, script, later):
    script.on_order, executor = CUT, shop(api, deduplicates_for="1d")
    for script.on_look_up in [(404, ABSENT[1]), (500, DONE[1]), (401, {}), CUT]:
        keep_working(executor, later, 2)
        assert (agent.status(approved), len(api.writes)) == ("indeterminate", 1)
    script.on_look_up = DONE
    keep_working(executor, later, 2)
    assert (agent.status(approved), api.requests[-1].target) == ("succeeded", f"/base/v1/refunds/{approved['id']}")


@pytest.mark.parametrize("has_look_up", [True, False])
@pytest.mark.parametrize(("options", "status"), [({"deduplicates_for": "1d"}, "succeeded"), ({}, "indeterminate")])
def test_it_is_sent_again_only_to_an_api_that_deduplicates(
    console, agent, reviewer, api, script, later, has_look_up, options, status
):
    console.adopt(POLICY if has_look_up else POLICY.removesuffix(LOOK_UP))
    reviewer.approve(proposal := agent.propose(refund()))
    script.on_order, script.on_look_up = CUT, ABSENT
    work(shop(api, **options))
    script.on_order = DONE
    keep_working(shop(api, **options), later, 4)
    assert agent.status(proposal) == status
    assert api.writes == [api.writes[0]] * (2 if options else 1)


@pytest.mark.parametrize(("first", "status"), [(CUT, "indeterminate"), ((429, {}), "failed")])
def test_a_refusal_is_a_failure_only_if_no_earlier_attempt_can_have_arrived(
    agent, approved, api, script, later, first, status
):
    script.on_order, script.on_look_up = first, ABSENT
    work(shop(api, deduplicates_for="1d"))
    script.on_order = (400, {"error": {"message": "It is refunded already."}})
    keep_working(shop(api, deduplicates_for="1d"), later, 2)
    reply = agent.read(approved)
    assert (reply["status"], len(api.writes)) == (status, 2)
    assert "It is refunded already." in reply["reason"]


def test_a_look_up_can_use_the_reference(console, agent, reviewer, api, script, later):
    console.adopt(POLICY.replace("/v1/refunds/{proposal}", "/v1/refunds/{reference}"))
    reviewer.approve(proposal := agent.propose(refund()))
    script.on_order, script.on_look_up = (200, {"state": "unheard of", "id": "re/1"}), DONE
    keep_working(shop(api), later, 2)
    assert (agent.status(proposal), api.requests[-1].target) == ("succeeded", "/base/v1/refunds/re%2F1")


@pytest.mark.parametrize(
    "change", [('"Ticket {ticket}"', '"Case {ticket}"'), ("body.declined", "body.refused"), ("/v1/refunds/", "/v2/")]
)
def test_after_a_change_of_policy_the_unsent_is_denied_and_the_sent_keeps_its_own(
    console, agent, reviewer, approved, api, script, later, change
):
    executor = shop(api, deduplicates_for="1d")
    script.on_order, script.on_look_up = CUT, ABSENT
    work(executor)
    reviewer.approve(unsent := agent.propose(refund(order="B")))
    console.adopt(POLICY.replace(*change))
    script.on_order = (200, {"declined": True})
    keep_working(executor, later, 2)

    assert (agent.status(unsent), agent.status(approved)) == ("denied", "failed")
    first, look_up, again = api.requests
    assert (again, look_up.target) == (first, f"/base/v1/refunds/{approved['id']}")


def test_a_revision_sends_its_own_request(agent, reviewer, api):
    revised = agent.revise(agent.propose(refund()), refund(cents=5))
    reviewer.approve(revised)
    work(shop(api))
    assert json.loads(api.writes[0].body) == {"amount": 5, "note": "Ticket <T-7>", "key": revised["id"]}


def test_credentials_that_a_reply_repeats_are_kept_nowhere(agent, reviewer, api, script, caplog):
    for script.on_order in [
        (200, {"state": "done", "id": f"for {TOKEN}", "why": f"Bearer {TOKEN} is fine"}),
        (200, {"state": "odd", "id": TOKEN.replace("/", "%2F"), "why": "x" * 280 + TOKEN}),
        (400, {"errors": [{"message": f"{TOKEN[:-2]}… may not do that"}]}),
        (401, {"message": f"No such key: {TOKEN}"}),
    ]:
        reviewer.approve(proposal := agent.propose(refund()))
        work(shop(api))
        assert TOKEN[8:12] + "/" not in json.dumps(agent.read(proposal))
    stored = b"".join(Content.objects.values_list("raw", flat=True)).decode() + caplog.text
    assert "[credential] may not do that" in stored
    assert TOKEN[-12:-4] not in stored


def test_a_request_and_an_executor_of_another_type_send_nothing(console, agent, reviewer, approved, api, bank, target):
    work(bank)
    console.adopt(DEMO_POLICY)
    reviewer.approve(without_request := console.agent.propose())
    work(shop(api))
    assert (agent.status(approved), console.agent.status(without_request)) == ("failed", "failed")
    assert (target.orders, api.requests) == ([], [])


def test_after_a_restore_nothing_is_sent_again_and_a_404_does_not_keep_the_freeze(
    console,
    agent,
    reviewer,
    approved,
    api,
    script,
    later,
    backup,  # noqa: F811
):
    waiting = agent.propose(refund(order="B"))
    put_back, executor = backup(), shop(api, deduplicates_for="1d")
    work(executor)
    put_back()
    restore.freeze_if_restored()
    restore.look_up_open_proposals({"bank": executor})
    console.countersign(lift(console))
    assert not directory.current().freezes

    script.on_look_up = DONE
    keep_working(executor, later, 2)
    assert (agent.status(approved), agent.status(waiting), len(api.writes)) == ("succeeded", "proposal", 1)


def test_the_offline_verifier_knows_a_document_with_a_request(agent, approved, api):
    work(shop(api))
    assert "Its status is succeeded" in proven(approved)


def test_the_offline_verifier_builds_the_request_again(agent, monkeypatch):
    with monkeypatch.context() as dishonest_console:
        dishonest_console.setattr(requests.Builder, "json", lambda *_: {"amount": 999_999})
        proposal = agent.propose(refund())
    with pytest.raises(VerificationError, match="another request"):
        proven(proposal)


@pytest.mark.parametrize(
    ("headers", "message"),
    [
        ('{Authorization: "hunter2\\nHost: x"}', "one line"),
        ("{X-Key: hünter2}", "ASCII"),
        ("{host: hunter2}", "itself"),
    ],
)
def test_a_header_that_cannot_be_sent_stops_the_worker_from_starting(unfounded, headers, message):
    config.path().write_text(f"shop: {{type: rest, url: 'https://api.example.org', headers: {headers}}}")
    with pytest.raises(ConfigError, match=message) as mistakes:
        config.load()
    assert "nter2" not in str(mistakes.value)
