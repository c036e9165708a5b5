"""Long polls and request limits, on the real server where sockets or the worker matter."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psycopg
import pytest

from approvals.demo.postgres import PrivatePostgres
from tests.support.clients import ok, refused, tool_call, transfer
from tests.support.demo import eventually


def connect(demo, request):
    connection = socket.create_connection(("127.0.0.1", demo.port), timeout=30)
    connection.sendall(f"{request}\r\nHost: localhost\r\nAuthorization: Bearer {demo.agent.token}\r\n\r\n".encode())
    return connection


def test_waiting_agents_hold_no_thread_and_no_connection(demo):
    proposal = demo.agent.propose(tool_call())
    server, database = demo.child("serve"), demo.child("postgres")
    request = f"GET /api/v1/proposals/{proposal['id']}?wait=60 HTTP/1.1\r\nConnection: close"
    with ExitStack() as stack:
        waiting = [stack.enter_context(connect(demo, request)) for _ in range(500)]
        eventually(lambda: server.num_fds() > 500)
        assert demo.agent.read(proposal, wait=0.2)["status"] == "proposal"
        assert server.num_threads() < 40
        assert len(database.children()) < 40

        demo.person().decide("reject", proposal)
        answers = [connection.makefile("rb").read().partition(b"\r\n\r\n")[2] for connection in waiting]
    assert {json.loads(answer)["status"] for answer in answers} == {"rejected"}


def test_the_web_server_listens_only_where_it_also_reads(demo):
    """A listener that never reads would fill PostgreSQL's queue of notifications, and then no status could change."""
    demo.person().approve(proposal := demo.agent.propose(transfer("1.00")))
    assert demo.agent.outcome(proposal)["status"] == "succeeded"
    with psycopg.connect(PrivatePostgres(demo.directory / "postgres").url) as database:
        listeners = database.execute("SELECT query FROM pg_stat_activity WHERE query LIKE 'LISTEN%'").fetchall()
    assert sorted("pgmq" in query for (query,) in listeners) == [False, True]  # the web server's, and the worker's


def test_decided_and_final_are_different_waits(agent, reviewer):
    proposal = agent.propose(tool_call())
    with ThreadPoolExecutor() as pool:
        decided, final = pool.submit(agent.read, proposal, wait=30), pool.submit(agent.outcome, proposal)
        reviewer.approve(proposal)
        assert decided.result()["status"] == "authorized"
        ok(agent.act(proposal, "claim"))
        ok(agent.act(proposal, "outcome", {"status": "succeeded"}))
        assert final.result()["status"] == "succeeded"


def test_an_expiry_wakes_the_agent(demo):
    assert demo.agent.read(demo.agent.propose(tool_call(expires_in=1)), wait=30)["status"] == "expired"


@pytest.mark.parametrize("query", ["wait=61", "wait=-1", "wait=soon", "wait=nan", "wait=%ff", "until=paid"])
def test_a_bad_wait_is_refused(agent, query):
    proposal = agent.propose(tool_call())
    problem = refused(agent.http.get(f"/api/v1/proposals/{proposal['id']}?{query}"), 422, "invalid")
    assert problem["field"] == query.partition("=")[0]


def test_a_body_that_is_too_large_is_refused_without_being_read(demo):
    with connect(demo, "POST /api/v1/proposals HTTP/1.1\r\nIdempotency-Key: a\r\nContent-Length: 9000000000") as caller:
        assert caller.recv(12) == b"HTTP/1.1 413"

    body = json.dumps(transfer(rationale="x" * 3_000_000)).encode()
    for content in (body, iter([body])):
        refused(
            demo.agent.http.post("/api/v1/proposals", content=content, headers={"Idempotency-Key": "a"}),
            413,
            "too_large",
        )


@pytest.mark.parametrize(("size", "status"), [(25 * 2**20, 201), (25 * 2**20 + 1, 413), (26 * 2**20, 413)])
def test_attachments_have_a_limit(demo, size, status):
    assert demo.agent.upload(bytes(size)).status_code == status


@pytest.mark.parametrize(
    ("method", "path", "status"),
    [
        ("GET", "/api/v1/proposals/%00", 404),
        ("GET", "/api/v1/nothing", 404),
        ("DELETE", "/api/v1/proposals", 405),
        ("POST", "/api/v1/attachments", 422),
    ],
)
def test_every_error_of_the_api_is_a_problem(agent, method, path, status):
    response = agent.http.request(method, path)
    assert (response.status_code, response.headers["Content-Type"]) == (status, "application/problem+json")


def test_an_unreadable_content_type_is_a_400(agent):
    headers = {"Content-Type": "application/json; a*=bogus''%41"}
    refused(agent.http.post("/api/v1/proposals", content=b"{}", headers=headers), 400, "malformed")
