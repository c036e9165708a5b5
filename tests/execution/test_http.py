"""Each way in which a call can go, against a real socket."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from standardwebhooks.webhooks import Webhook

from approvals.execution import dispatch
from tests.support.clients import transfer
from tests.support.console import SECRET, executor, work
from tests.support.target import DRIP, DROP, SUCCEEDED


@pytest.fixture
def approved(agent, reviewer):
    proposal = agent.propose()
    reviewer.approve(proposal)
    return proposal


def keep_working(executor, later, rounds=5):
    for _ in range(rounds):
        later(seconds=40)
        work(executor)


def test_the_signed_bytes_are_sent_once_and_the_agent_hears(console, agent, approved, bank, target):
    work(bank)
    work(bank)

    [(headers, body)] = target.orders
    order = Webhook(SECRET).verify(body, headers)
    assert headers["Idempotency-Key"] == approved["id"]
    assert (order["document"].encode(), order["fingerprint"]) == (
        agent.document(approved).content,
        approved["fingerprint"],
    )
    assert agent.read(approved)["result"]["reference"] == "REF-1"
    assert console.kinds(approved) == [
        *("proposal.submitted", "review.approved", "proposal.authorized", "execution.sent", "execution.succeeded")
    ]


def test_the_attempt_is_committed_before_the_call(console, agent, approved, bank, target):
    dispatch.start_first_attempts("bank", bank, 10)
    assert (agent.status(approved), target.orders) == ("executing", [])
    assert console.last_event().body["endpoint"] == target.url


def test_racing_workers_send_each_order_once(agent, reviewer, bank, target):
    proposals = [agent.propose(transfer("1.00")) for _ in range(30)]
    reviewer.approve(*proposals)
    with ThreadPoolExecutor(4) as pool:
        taken = list(pool.map(lambda _: dispatch.start_first_attempts("bank", bank, 10)[0], range(8)))
    assert sorted(call.order.key for calls in taken for call in calls) == sorted(p["id"] for p in proposals)


def test_a_declined_order_has_failed(agent, approved, bank, target):
    target.on_order = (200, {"status": "failed", "detail": "Account closed", "internal": "trace 7"})
    work(bank)

    reply = agent.read(approved)
    assert (reply["status"], reply["result"]["summary"]) == ("failed", "Account closed")
    assert "trace 7" not in json.dumps(reply)


@pytest.mark.parametrize(
    "answer",
    [
        DROP,
        (500, {"status": "failed"}),
        (400, {"status": "failed"}),
        (401, {"status": "succeeded"}),
        (202, {"status": "succeeded"}),
        (307, {}),
        (200, b"<html>OK</html>"),
        (200, b'{"status": "failed", "status": "succeeded"}'),
        (200, {"status": "ok"}),
        (200, {"status": "not_received"}),
        (200, {"status": "succeeded", "key": "another"}),
        (200, {"status": "succeeded", "detail": "x" * 100_000}),
    ],
    ids=lambda answer: str(answer)[:50],
)
def test_anything_else_is_unknown_and_is_never_sent_again(agent, approved, bank, target, later, answer):
    target.on_order = answer
    work(bank)
    assert agent.status(approved) == "indeterminate"

    keep_working(bank, later)
    assert (agent.status(approved), len(target.orders)) == ("indeterminate", 1)

    target.on_look_up = SUCCEEDED
    keep_working(bank, later, 10)
    assert (agent.status(approved), len(target.orders)) == ("succeeded", 1)
    assert target.look_ups[-1][1] == f"/orders/{approved['id']}"


@pytest.mark.parametrize("answer", [DROP, (404, {"status": "not_received"}), (201, {"status": "failed"}), (429, {})])
def test_a_look_up_that_is_not_a_200_is_no_answer(agent, approved, target, later, answer):
    target.on_order, target.on_look_up = DROP, answer
    keep_working(executor(target.url, deduplicates_for="1d"), later)
    assert (agent.status(approved), len(target.orders), len(target.look_ups)) == ("indeterminate", 1, 4)


@pytest.mark.parametrize(("window", "orders", "status"), [("1d", 2, "succeeded"), ("5m", 1, "indeterminate")])
def test_only_a_target_that_deduplicates_gets_it_again(agent, approved, target, later, window, orders, status):
    bank = executor(target.url, deduplicates_for=window)
    target.on_order = DROP
    work(bank)
    target.on_order = SUCCEEDED
    keep_working(bank, later)

    assert [headers["Idempotency-Key"] for headers, _ in target.orders] == [approved["id"]] * orders
    assert agent.status(approved) == status


def test_a_dead_workers_attempt_is_looked_up(console, agent, approved, bank, target, later):
    [call], _ = dispatch.start_first_attempts("bank", bank, 10)
    call.make(bank)
    target.on_look_up = SUCCEEDED
    later(seconds=31)
    work(bank)

    assert console.kinds(approved)[-2:] == ["execution.indeterminate", "execution.succeeded"]
    assert len(target.orders) == 1


def test_a_worker_that_was_suspended_past_the_orders_time_does_not_send(approved, bank, target, later):
    [call], _ = dispatch.start_first_attempts("bank", bank, 10)
    later(minutes=5)
    call.make(bank)
    assert not target.orders


def test_another_endpoint_is_not_asked_about_an_order(agent, approved, target, later):
    target.on_order = DROP
    work(executor(target.url, deduplicates_for="1d"))
    keep_working(executor(target.url + "/moved", deduplicates_for="1d"), later)
    assert (agent.status(approved), len(target.orders), target.look_ups) == ("indeterminate", 1, [])


def test_pending_is_followed_up(agent, approved, bank, target, later):
    target.on_order = target.on_look_up = (200, {"status": "pending"})
    keep_working(bank, later)
    assert agent.status(approved) == "executing"

    target.on_look_up = SUCCEEDED
    keep_working(bank, later)
    assert (agent.status(approved), len(target.orders)) == ("succeeded", 1)


def test_a_429_is_tried_again(agent, approved, bank, target, later):
    target.on_order = (429, {})
    work(bank)
    target.on_order = SUCCEEDED
    keep_working(bank, later)
    assert (agent.status(approved), len(target.orders)) == ("succeeded", 2)


def test_a_connection_that_never_opens_is_tried_for_an_hour(console, agent, approved, later):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        bank = executor(f"http://127.0.0.1:{closed.getsockname()[1]}/orders")
        keep_working(bank, later, 3)
        assert (agent.status(approved), console.kinds(approved).count("execution.sent_again")) == ("executing", 2)
        later(hours=1)
        work(bank)

    reply = agent.read(approved)
    assert reply["status"] == "failed"
    assert "Nothing was sent" in reply["reason"]


def test_a_failed_tls_handshake_has_sent_nothing(agent, approved, target):
    work(executor(target.url.replace("http:", "https:")))
    reply = agent.read(approved)
    assert (reply["status"], target.orders) == ("executing", [])
    assert "No secure connection" in reply["reason"]


def test_a_retry_goes_to_no_other_endpoint(agent, approved, bank, target, later):
    target.on_order = (429, {})
    work(bank)
    keep_working(executor(target.url + "/moved"), later)
    assert (agent.status(approved), len(target.orders)) == ("failed", 1)


def test_deduplication_that_is_declared_afterwards_does_not_count(agent, approved, bank, target, later):
    target.on_order = DROP
    work(bank)
    keep_working(executor(target.url, deduplicates_for="1d"), later)
    assert (agent.status(approved), len(target.orders)) == ("indeterminate", 1)


def test_fields_that_the_console_has_no_use_for_do_not_spoil_an_answer(agent, approved, bank, target):
    target.on_order = (200, {"status": "succeeded", "reference": 10**20, "detail": {"code": 1}, "nanoseconds": 2**62})
    work(bank)
    assert agent.read(approved)["result"]["reference"] == str(10**20)


def test_an_order_that_is_not_let_in_has_failed(agent, approved, bank, target):
    target.on_order = (401, b"Unauthorized")
    work(bank)
    reply = agent.read(approved)
    assert (reply["status"], reply["result"]["summary"]) == ("failed", "The service answered with HTTP status 401.")


def test_a_refused_repeat_says_nothing_of_the_first_attempt(agent, approved, target, later):
    bank = executor(target.url, deduplicates_for="1d")
    target.on_order = DROP
    work(bank)
    target.on_order = (401, b"Unauthorized")
    keep_working(bank, later, 2)
    assert (agent.status(approved), len(target.orders)) == ("indeterminate", 2)


def test_a_late_refusal_says_nothing_of_the_attempt_after_it(agent, approved, target, later):
    bank = executor(target.url, deduplicates_for="1d")
    [slow], _ = dispatch.start_first_attempts("bank", bank, 10)
    target.on_order = DROP
    keep_working(bank, later, 2)
    target.on_order = (401, b"Unauthorized")
    dispatch.record_answers([(slow, slow.make(bank))])
    assert (agent.status(approved), len(target.orders)) == ("indeterminate", 2)


def test_a_target_that_drips_its_headers_is_cut_off(agent, approved, target):
    target.on_order = DRIP
    work(executor(target.url.replace("127.0.0.1", "localhost"), timeout="1s"))
    reply = agent.read(approved)
    assert reply["status"] == "indeterminate"
    assert "The service did not answer in time." in reply["reason"]
