import json

import pytest

from tests.support.clients import ok, refused, tool_call, transfer


def keyed(body, key):
    return body | {"idempotency_key": key}


def results(agent, items):
    return ok(agent.post("/batches", items))["results"]


def test_five_hundred_at_once_and_again(agent):
    items = [keyed(tool_call({"n": n}), f"call-{n}") for n in range(500)]
    first, again = results(agent, items), results(agent, items)
    assert [result["proposal"]["summary"] for result in first] == [f"deploy(n={n})" for n in range(500)]
    assert ({result["status"] for result in first}, {result["status"] for result in again}) == ({201}, {200})
    assert [result["proposal"] for result in again] == [result["proposal"] for result in first]
    refused(agent.post("/batches", [*items, keyed(tool_call(), "one more")]), 413, "too_large")


def test_a_key_is_the_same_in_a_batch_and_alone(agent):
    body = transfer()
    alone = ok(agent.send(body, "invoice 14"), 201)
    same, other = results(agent, [keyed(body, "invoice 14"), keyed(transfer(), "invoice 14")])
    assert same == {"status": 200, "proposal": alone}
    assert other["problem"]["code"] == "key_reused"


def test_each_bad_item_fails_alone_and_is_on_the_record(console, agent):
    def raw(arguments, key):
        return json.dumps(keyed(tool_call("HERE"), key)).replace('"HERE"', arguments)

    bad = [
        (raw('{"a": 1, "a": 2}', "twice"), "invalid", "parameters.arguments.a"),
        (raw('{"a": 0.1000000000000000001}', "inexact"), "invalid", "parameters.arguments.a"),
        (raw('{"a": %s}' % ("9" * 5000), "huge"), "invalid", "parameters.arguments.a"),
        (raw('{"a": "\\ud800"}', "half"), "invalid", "parameters.arguments.a"),
        (raw('{"a": 2}', "first"), "key_reused", "Idempotency-Key"),
        (json.dumps(tool_call()), "invalid", "idempotency_key"),
        (json.dumps(tool_call(approved=True)), "authority_claim", "approved"),
        (json.dumps(keyed(transfer("1,250"), "vague")), "invalid", "parameters.amount"),
        ("[]", "invalid", ""),
    ]
    texts = [raw('{"a": "], ["}', "first"), *(text for text, _, _ in bad), raw("{}", "last")]
    first, *failed, last = results(agent, "\ufeff [\r\n" + " ,\n".join(texts) + "]\n")

    assert (first["status"], last["status"]) == (201, 201)
    assert [(each["problem"]["code"], each["problem"]["field"]) for each in failed] == [each[1:] for each in bad]
    recorded = [event.body["code"] for event in console.events() if event.kind.name.startswith("refusal.")]
    assert recorded == [code for _, code, _ in bad]


def test_caps_count_each_item(console):
    answers = results(console.add_agent(most_open=2), [keyed(tool_call(), str(n)) for n in range(3)])
    assert [(each["status"], each.get("retry_after")) for each in answers] == [(201, None), (201, None), (429, 60)]


@pytest.mark.parametrize(
    ("body", "status"),
    [("[]", 422), ("{}", 422), ('{"a": 1, "a": 1}', 422), ("[{},]", 400), ("", 400), ("[" * 9999, 422)],
    ids=range(6),
)
def test_what_is_no_batch_is_refused_whole(agent, body, status):
    assert agent.post("/batches", body).status_code == status
