import resource
import time
from contextlib import contextmanager

import httpx
import pytest
from django.conf import settings
from django.db import connection
from django.test.utils import CaptureQueriesContext

from approvals.core import rate_limits
from audit import checkpoints, sql
from tests.operations.support import running
from tests.support.clients import Agent, Person, ok, refused, transfer
from tests.support.console import client
from tests.support.demo import free_port

MB = 2**20


@pytest.fixture
def nearly_spent(later):
    """Early in a minute, leaves room for one more request where some have been counted."""
    later(seconds=61 - time.time() % 60)
    return lambda rate: sql.rows("UPDATE operations_tally SET count = %s", rate.per_minute - 1)


def test_signing_in_and_enrolling_share_a_rate(console, nearly_spent, later):
    stranger, link = Person(client()), console.invite("reviewer")
    ok(stranger.post("/sign-in/begin"))
    nearly_spent(rate_limits.SIGN_IN)
    ok(stranger.post(f"{link}/begin"))
    for path in ("/sign-in/begin", "/sign-in/finish", f"{link}/begin", f"{link}/finish"):
        refused(response := stranger.post(path), 429, "too_many_attempts")
    ok(console.reviewer.begin("approve", console.agent.propose()))
    later(seconds=int(response.headers["Retry-After"]))
    ok(stranger.register(link))


def test_behind_a_proxy_each_address_has_its_own_rate(console, nearly_spent, configure):
    def begin(forwarded):
        stranger.http.headers["X-Forwarded-For"] = forwarded
        return stranger.post("/sign-in/begin").status_code

    stranger = Person(client())
    configure(IS_HTTPS=True)
    begin("2001:db8::1")
    nearly_spent(rate_limits.SIGN_IN)
    assert [begin("2001:db8::2"), begin("192.0.2.1, 2001:db8::3")] == [200, 429]
    assert [begin("192.0.2.1"), begin("unreadable")] == [200, 200]


def test_uploads_have_a_rate(agent, nearly_spent):
    agent.upload(b"first")
    nearly_spent(rate_limits.UPLOADS)
    ok(agent.upload(b"last"), 201)
    refused(agent.upload(b"one more"), 429, "too_many_uploads")


def test_a_banks_reports_count_as_uploads_even_if_they_cannot_be_read(console, nearly_spent):
    def upload():
        return console.treasurer.upload("/execution/sepa/reports", b"<Document/>").status_code

    upload()
    nearly_spent(rate_limits.UPLOADS)
    assert [upload(), upload()] == [422, 429]


@pytest.fixture
def one_left(later):
    """Leaves a caller one request of a rate that this process counts, until the next minute."""

    @contextmanager
    def leave(rate, caller):
        later(seconds=61 - time.time() % 60)
        rate_limits._counter.cache_clear()  # other tests have been to this minute
        with CaptureQueriesContext(connection) as queries:
            for _ in range(rate.per_minute - 1):
                rate.spend(caller)
        assert not queries
        try:
            yield
        finally:
            later(seconds=60)

    yield leave
    rate_limits._counter.cache_clear()  # the clock is about to go back


def test_an_agent_has_a_rate_for_reads_and_writes_alike(console, agent, one_left):
    proposal = agent.propose()
    with one_left(rate_limits.AGENTS, console.agent_id):
        agent.read(proposal)
        refused(response := agent.http.get("/api/v1/changes"), 429, "too_many_requests")
        assert 0 < int(response.headers["Retry-After"]) < 60
        refused(agent.act(proposal, "withdraw"), 429, "too_many_requests")
        console.add_agent().propose()
    assert agent.status(proposal) == proposal["status"]


def test_steps_have_a_rate(console, agent, one_left):
    with one_left(rate_limits.STEPS, console.agent_id):
        ok(agent.post("/steps", {"run": "long"}), 201)
        refused(agent.post("/steps", {"run": "long"}), 429, "too_many_steps")
        agent.propose()
    assert ok(agent.post("/steps", {"run": "long"}), 201)["steps"] == 2


def test_a_person_has_a_rate(console, agent, reviewer, one_left):
    proposal = agent.propose()
    with one_left(rate_limits.PEOPLE, reviewer.id):
        assert [reviewer.get("/").status_code, reviewer.get("/").status_code] == [200, 429]
        refused(reviewer.begin("approve", proposal), 429, "too_many_requests")
        console.second.page("/")
    reviewer.approve(proposal)


def test_those_with_no_name_share_their_addresses_rate(console, agent, reviewer, one_left):
    proposal, stranger = agent.propose(), client()
    with one_left(rate_limits.ANONYMOUS, "127.0.0.1/32"):
        assert stranger.get("/log/checkpoint").is_success
        for path in ("/log/checkpoint", "/log/entries", "/", "/sign-in", "/api/v1/changes", "/api/v1/openapi.json"):
            assert stranger.get(path).status_code == 429, path
        ok(stranger.get("/livez"))
        refused(agent.http.post("/sign/begin"), 403, "authority_claim")
        reviewer.approve(proposal)
        assert agent.status(proposal) == "authorized"
    assert stranger.get("/log/checkpoint").is_success


def test_refusals_cannot_fill_the_log_or_hide_a_claim_of_authority(console, agent, nearly_spent):
    agent.send(transfer("0"))
    nearly_spent(rate_limits.REFUSALS)
    refused(agent.send(transfer("0")), 422, "invalid")
    before = len(console.events())
    for _ in range(3):
        assert "more than zero" in refused(agent.send(transfer("0")), 429, "too_many_refusals")["detail"]
    assert len(console.events()) == before + 1
    refused(agent.http.post("/sign/begin"), 403, "authority_claim")
    assert len(console.events()) == before + 2
    agent.propose()


def test_every_way_in_refuses_just_past_its_size_and_nesting_under_a_memory_cap(console):
    checkpoints.advance()
    port = free_port()
    invitation = console.invite("reviewer").removeprefix(settings.ORIGIN)

    def connect(cookies=None):
        return httpx.Client(base_url=f"http://localhost:{port}", cookies=cookies, timeout=60, trust_env=False)

    with running("serve", f"--port={port}") as server:
        resource.prlimit(server.pid, resource.RLIMIT_DATA, (512 * MB, 512 * MB))
        agent, treasurer = Agent(connect(), console.agent.token), Person(connect(console.treasurer.http.cookies))
        treasurer.http.headers["X-CSRFToken"] = treasurer.http.cookies["csrftoken"]
        of_people = ["/sign-in/finish", f"{invitation}/finish", "/passkeys/finish", "/sign/begin", "/sign/finish"]
        of_agents = [f"/api/v1/{name}" for name in ("proposals", "batches", "dry-run", "steps", "webhooks")]
        for caller, paths in ((treasurer, of_people), (agent, of_agents)):
            caller.http.headers.update({"Idempotency-Key": "limits", "Content-Type": "application/json"})
            for path in paths:
                assert caller.http.post(path, content=b"{}".ljust(MB)).status_code == 422, path
                refused(caller.http.post(path, content=b"{}".ljust(MB + 1)), 413, "too_large")
                for depth in (64, 65):
                    nested = '{"a":' * depth + "0" + "}" * depth
                    answer = caller.http.post(path, content=f"[{nested}]" if "batches" in path else nested)
                    assert ("64" in answer.text) == (depth == 65), (path, answer.text)
            del caller.http.headers["Content-Type"]

        assert treasurer.submit("/notifications/back", a="x" * (MB - 2)).status_code < 400
        refused(treasurer.submit("/notifications/back", a="x" * (MB - 1)), 413, "too_large")
        assert treasurer.submit("/notifications/back", a=["x"] * 1000).status_code < 400
        refused(treasurer.submit("/notifications/back", a=["x"] * 1001), 400, "malformed")

        ok(agent.upload(bytes(25 * MB)), 201)
        refused(agent.upload(bytes(25 * MB + 1)), 413, "too_large")
        form = {"proposal": "0" * 32, "outcome": "failed", "evidence": "The bank said so."}
        for path in ("/execution/settle", "/execution/sepa/reports"):
            for size in (25 * MB + 1, 27 * MB):
                assert "at most 25 MB" in treasurer.upload(path, bytes(size), **form).text, path
        resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (2 * MB, 2 * MB))  # as if the disk were full
        refused(agent.upload(bytes(2 * MB + 2**16)), 503, "unavailable")
        agent.propose()
