import resource
import time

import httpx
import pytest
from django.conf import settings

from approvals.operations import rates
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
    return lambda rate: sql.rows("UPDATE operations_tally SET count = %s", rate.most - 1)


def test_signing_in_and_enrolling_share_a_rate(console, nearly_spent, later):
    stranger, link = Person(client()), console.invite("reviewer")
    ok(stranger.post("/sign-in/begin"))
    nearly_spent(rates.ENTRANCE)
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
    nearly_spent(rates.ENTRANCE)
    assert [begin("2001:db8::2"), begin("192.0.2.1, 2001:db8::3")] == [200, 429]
    assert [begin("192.0.2.1"), begin("unreadable")] == [200, 200]


def test_uploads_have_a_rate(agent, nearly_spent):
    agent.upload(b"first")
    nearly_spent(rates.UPLOADS)
    ok(agent.upload(b"last"), 201)
    refused(agent.upload(b"one more"), 429, "too_many_uploads")


def test_refusals_cannot_fill_the_log_or_hide_a_claim_of_authority(console, agent, nearly_spent):
    agent.send(transfer("0"))
    nearly_spent(rates.REFUSALS)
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
            assert treasurer.upload(path, bytes(25 * MB + 1), **form).status_code == 413, path
        resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (2 * MB, 2 * MB))  # as if the disk were full
        refused(agent.upload(bytes(2 * MB + 2**16)), 503, "unavailable")
        agent.propose()
