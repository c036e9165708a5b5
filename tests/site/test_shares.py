"""What one caller can take of a web process: its threads, and its memory."""

import asyncio

import pytest
from django.http import HttpResponse

from approvals.site import request_bodies, responses, shares
from approvals.site.asgi import Application
from tests.support.clients import Agent, refused
from tests.support.console import client


def scope(path="/", method="GET", **headers):
    given = [(name.replace("_", "-").encode(), value.encode()) for name, value in headers.items()]
    return {
        "type": "http",
        "method": method,
        "path": path,
        "query_string": b"",
        "headers": [(b"host", b"localhost:8000"), *given],
    }


class Handler:
    """Holds the requests of the flooding agent until it is told to let them go."""

    def __init__(self):
        self.began, self.let_go = 0, asyncio.Event()
        self.shared = shares.SharedHandler(self, shares.Activity(), share=2, alone=5)

    async def __call__(self, scope, body):
        if scope["path"] == "/flood":
            self.began += 1
            await self.let_go.wait()
        return HttpResponse(status=401 if scope["path"] == "/stranger" else 200)

    def ask(self, name):
        return asyncio.create_task(self.shared(scope(f"/{name}", authorization=name), None))


@pytest.mark.parametrize(("other", "served_at_once"), [("agent", 2), ("stranger", 5)])
def test_a_flood_is_held_to_its_share_only_beside_another_agent(other, served_at_once, monkeypatch):
    monkeypatch.setattr(shares, "ACTIVE_FOR_SECONDS", 3600)

    async def run():
        handler = Handler()
        await handler.ask(other)
        flood = [handler.ask("flood") for _ in range(20)]
        await handler.ask(other)
        assert handler.began == served_at_once
        flood.pop().cancel()
        handler.let_go.set()
        assert [each.status_code for each in await asyncio.gather(*flood)] == [200] * 19

    asyncio.run(run())


def test_a_flood_is_served_apart_beside_an_agent_whose_requests_piled_up(monkeypatch):
    monkeypatch.setattr(shares, "ACTIVE_FOR_SECONDS", 3600)

    async def run():
        handler, apart = Handler(), Handler()
        handler.shared = shares.SharedHandler(handler, shares.Activity(), share=2, alone=5, apart=apart)
        await asyncio.gather(*(handler.ask("agent") for _ in range(10)))
        flood = [handler.ask("flood") for _ in range(20)]
        await handler.ask("agent")
        handler.let_go.set()
        apart.let_go.set()
        await asyncio.gather(*flood)
        assert (handler.began, apart.began) == (2, 18)

    asyncio.run(run())


def test_a_request_that_waits_too_long_for_its_turn_is_refused(monkeypatch):
    monkeypatch.setattr(shares, "MAX_WAIT_SECONDS", 0.01)

    async def run():
        handler = Handler()
        flood = [handler.ask("flood") for _ in range(6)]
        assert (await flood.pop()).status_code == 429
        handler.let_go.set()
        await asyncio.gather(*flood, handler.ask("flood"))
        assert handler.began == 6

    asyncio.run(run())


@pytest.mark.parametrize("headers", [{}, {"authorization": "Bearer wrong"}, {"cookie": "sessionid=abcdefgh12345678"}])
def test_an_upload_from_a_stranger_is_not_kept(console, headers):
    async def receive():
        await asyncio.sleep(0.001)
        return {"type": "http.request", "body": bytes(16_384), "more_body": True}

    with request_bodies.new_file() as body:
        size = asyncio.run(request_bodies.read(scope("/api/v1/attachments", "POST", **headers), receive, body))
        assert (size, body.read()) == (request_bodies.ANONYMOUS_MAX_BYTES + 16_384, b"")


def test_a_large_upload_with_a_wrong_token_is_told_so(agent):
    refused(Agent(client(), "wrong").upload(bytes(200_000)), 401, "unknown_token")
    assert agent.upload(bytes(200_000)).status_code == 201


def test_paused_downloads_stop_no_static_file_and_are_ended(console, monkeypatch):
    cookie = "; ".join(f"{name}={value}" for name, value in console.compliance.http.cookies.items())
    export = "/timeline/export/entries.csv"

    async def run():
        application, statuses = Application(), asyncio.Queue()

        def get(path, *, pauses):
            async def send(message):
                if "status" in message:
                    statuses.put_nowait(message["status"])
                elif pauses:
                    await asyncio.Event().wait()

            return asyncio.create_task(application(scope(path, cookie=cookie), None, send))

        paused = []
        for _ in range(responses.MAX_DOWNLOADS_EACH):
            paused.append(get(export, pauses=True))
            assert await statuses.get() == 200
        for path, status in (("/static/mark.svg", 200), (export, 503)):
            await get(path, pauses=False)
            assert await statuses.get() == status
        for task in paused:
            task.cancel()
        await asyncio.wait(paused)
        monkeypatch.setattr(responses, "MAX_PAUSE_SECONDS", 0.01)
        with pytest.raises(TimeoutError):
            await get(export, pauses=True)

    asyncio.run(asyncio.wait_for(run(), 60))
