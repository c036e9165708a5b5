import asyncio
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import jsonschema
import pytest
from standardwebhooks import Webhook

from audit.proof import statuses
from countersign import AsyncClient, Client, CountersignError, Mismatch, Refused, Status, Unreachable
from tests.client.support import examples, fresh, run_example
from tests.support.clients import transfer
from tests.support.demo import eventually


def call(**arguments):
    return "tool.call", {"tool": "deploy", "arguments": arguments}


def test_the_quick_start_pays_once(countersign, capsys):
    [paid] = run_example(countersign, "client")
    assert f"succeeded {paid.reference}" in capsys.readouterr().out
    assert [file["name"] for file in countersign.client.document(paid)["attachments"]] == ["invoice.txt"]


def test_the_example_of_watching_many(countersign):
    assert [each.status for each in run_example(countersign, "client", 1)] == [Status.AUTHORIZED] * 3


def test_the_example_of_a_test(countersign):
    exec(examples("integrations/pytest.md")[0], example := {})
    example["test_only_what_a_reviewer_signs_is_deployed"](countersign)


def test_the_statuses_are_the_consoles():
    assert [*map(str, Status)] == [*map(str, statuses.Status)]


def test_importing_loads_no_framework():
    heavy = "django", "httpx", "pydantic", "cryptography", "langchain", "mcp", "agents"
    code = f"import sys, countersign.hook, countersign.testing.plugin; print([m for m in {heavy} if m in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


def test_a_whole_conversation_in_asyncio(countersign):
    async def converse():
        async with AsyncClient() as client:
            first = await client.propose(*call(version=1), key=(key := f"Rechnung ä {fresh()}"))
            assert (await client.wait(first.id, timeout=0.05)).status == Status.PROPOSAL
            countersign.request_changes(first, comment="Take version 2.")
            asked = await client.wait(await client.find(key))
            assert (asked.next, "Take version 2." in asked.reason) == ("revise", True)
            countersign.approve(await client.revise(asked, *call(version=2)))
            claim = await client.claim(await client.wait(first))
            assert claim.parameters["arguments"] == {"version": 2}
            done = await client.report(first, "succeeded", reference="D-1")
            assert (done.status, done.reference, await client.find(fresh())) == (Status.SUCCEEDED, "D-1", None)

    asyncio.run(converse())


def test_a_proposal_is_not_a_truth_value(countersign):
    withdrawn = countersign.client.withdraw(countersign.client.propose(*call()))
    with pytest.raises(TypeError, match="status"):
        bool(withdrawn)


def test_a_refusal_names_the_field(countersign):
    with pytest.raises(Refused, match="decimal") as refusal:
        countersign.client.propose("payment.transfer", transfer(Decimal("1.0001"))["parameters"])
    assert (refusal.value.status, refusal.value.field) == (422, "parameters.amount")


def test_lost_answers_change_nothing(countersign, relay):
    relay.lose_each_first_answer()
    with Client(relay.url) as client:
        proposal = client.propose(*call())
        assert countersign.waiting() == [proposal]
        countersign.approve(proposal)
        assert client.claim(proposal).parameters == call()[1]
        assert client.report(proposal, "failed").status == Status.FAILED


def test_no_answer_is_no_rejection(countersign, relay):
    relay.meddle = lambda path, body: 502
    with Client(relay.url, patience=0.2) as client:
        with pytest.raises(Unreachable) as silence:
            client.propose(*call())
        arrived = countersign.client.find(silence.value.key)
        assert client.wait(arrived, timeout=0.2).status == Status.PROPOSAL


@pytest.mark.parametrize("altered", ["/document", "/claim"])
def test_what_was_altered_on_the_way_is_noticed(countersign, relay, altered):
    countersign.approve(proposal := countersign.client.propose(*call(service="billing")))
    relay.meddle = lambda path, body: body.replace(b"billing", b"payroll") if path.endswith(altered) else body
    with Client(relay.url) as client, pytest.raises(Mismatch):
        client.claim(proposal)


def test_many_are_split_by_number_and_size(countersign):
    def information(size):
        return {"status": "information", "text": "x" * size}

    submissions = {fresh(): information(size) for size in [1] * 501 + [600_000, 600_000, 2**20, 0]}
    *made, too_large, empty = countersign.client.propose_many(submissions).values()
    assert len({each.id for each in made}) == 503
    assert (too_large.code, empty.field) == ("too_large", "text")


@pytest.mark.parametrize("meddle", [lambda body: body.replace(b"mail", b"bank"), lambda body: b'{"documents": {}}'])
def test_each_of_many_is_checked_against_its_fingerprint(relay, meddle):
    relay.meddle = lambda path, body: (
        meddle(body) if "/documents" in path else body.replace(b"mail", b"bank") if "/document" in path else body
    )
    calls = {fresh(): {"action": "tool.call", "parameters": call(service=name)[1]} for name in ("büro", "mail")}
    with Client(relay.url) as client:
        assert [each.status for each in client.propose_many(dict([*calls.items()][:1])).values()] == [Status.PROPOSAL]
        with pytest.raises(Mismatch):
            client.propose_many(calls)


def test_a_change_wakes_the_feed(countersign):
    proposal = countersign.client.propose(*call())
    cursor = countersign.client.changes("now").cursor
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(countersign.client.changes, cursor, wait=60)
        assert countersign.client.changes(cursor, wait=0.2).changes == []
        assert not waiting.done()
        countersign.reject(proposal)
        [change] = waiting.result(timeout=20).changes
    assert (change.id, change.status) == (proposal.id, Status.REJECTED)


def test_schemas_describe_what_is_accepted(countersign):
    actions = {action["name"]: action for action in countersign.client.actions()}
    assert (actions["payment.transfer"]["mode"], actions["tool.call"]["mode"]) == ("execute", "gate")
    jsonschema.validate(parameters := transfer(5)["parameters"], actions["payment.transfer"]["parameters"])
    assert countersign.client.dry_run("payment.transfer", parameters)["parameters"]["amount"] == "5.00"


def test_a_missing_setting_is_named(monkeypatch):
    monkeypatch.delenv("COUNTERSIGN_TOKEN", raising=False)
    with pytest.raises(CountersignError, match="COUNTERSIGN_TOKEN"):
        Client("http://localhost:8000")


def test_the_worker_posts_webhooks(countersign, target):
    (countersign.folder / "webhooks.yaml").write_text("allow_private: [127.0.0.1]")
    webhook = countersign.client.add_webhook(target.url)
    proposal = countersign.client.propose(*call())
    headers, body = eventually(lambda: target.orders)[0]
    countersign.client.remove_webhook(webhook["id"])
    assert Webhook(webhook["secret"]).verify(body, headers)["data"]["id"] == proposal.id


def test_a_step_whose_answer_is_lost_counts_once(countersign, relay):
    relay.lose_each_first_answer()
    with Client(relay.url) as client:
        client.step(name := f"run & {fresh()}", model="example-model-1", cost=Decimal("0.0125"))
        client.propose(*call(), run=name)
        run = client.run(name)
    assert (run["steps"], run["cost"], run["proposals"]) == (1, "0.0125", 1)
