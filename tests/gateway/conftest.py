import itertools
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import uvicorn

from approvals.execution import dispatch
from approvals.execution.executors import mcp
from approvals.gateway import tools
from approvals.gateway.models import Offer
from approvals.gateway.watcher import Watcher
from tests.gateway.server import Shop
from tests.support.clients import ok
from tests.support.demo import eventually

CREDENTIAL = "sk-live-0123456789abcdef"
POLICY = "actions:\n  mcp.shop:\n    executor: shop\n"
_ENVELOPE = {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}
_ids = itertools.count(1)


def said(result):
    return " ".join(part["text"] for part in result["content"])


def status(result):
    return result["_meta"]["countersign/proposal"]["status"]


class Gateway:
    """The console in this process before one server, with a worker that runs only while a call is made."""

    def __init__(self, console, **settings):
        self.console, self.agent = console, console.add_agent(actions=["mcp.shop"])
        self.executor = mcp.build(mcp.Settings(**settings))
        self.watcher = Watcher("shop", self.executor)
        console.adopt(POLICY)
        self.watcher.run_once()

    def accept(self, **access):
        for name, chosen in access.items():
            self.console.change(tools.accept, "mcp.shop", name, Offer.objects.get().definitions[name], chosen)

    def post(self, method, params=None, *, wait=20, agent=None, meta=None):
        params = (params or {}) | {"_meta": _ENVELOPE | (meta or {})}
        headers = {"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": "2026-07-28"}
        headers |= {"Mcp-Method": method, "Mcp-Name": params.get("name", "")}
        body = {"jsonrpc": "2.0", "id": next(_ids), "method": method, "params": params}
        return (agent or self.agent).http.post("/mcp/shop", params={"wait": wait}, json=body, headers=headers)

    def tools(self):
        return [tool["name"] for tool in ok(self.post("tools/list"))["result"]["tools"]]

    def ask(self, name, *, wait=0.01, agent=None, **arguments):
        """A call that soon stops waiting, while no worker runs."""
        reply = ok(self.post("tools/call", {"name": name, "arguments": arguments}, wait=wait, agent=agent))
        return reply.get("result") or reply

    def call(self, name, **arguments):
        with ThreadPoolExecutor() as threads:
            calling = threads.submit(self.ask, name, wait=20, **arguments)
            eventually(lambda: calling.done() or self.work(), 60)
            return calling.result()

    def work(self):
        started = dispatch.start_follow_ups("shop", self.executor, 100)
        started += dispatch.start_first_attempts("shop", self.executor, 100)[0]
        dispatch.record_answers([(call, call.make(self.executor)) for call in started])

    def proposal(self, result, agent=None):
        return (agent or self.agent).read(result["_meta"]["countersign/proposal"])


@pytest.fixture(scope="session")
def http_shop():
    shop, listening = Shop(), socket.create_server(("127.0.0.1", 0))
    shop.url = f"http://127.0.0.1:{listening.getsockname()[1]}/mcp"
    server = uvicorn.Server(uvicorn.Config(shop.server.streamable_http_app(), log_config=None, loop="asyncio"))
    threading.Thread(target=server.run, args=([listening],), daemon=True).start()
    eventually(lambda: server.started, 60)
    yield shop
    server.should_exit = True


@pytest.fixture
def shop(http_shop):
    http_shop.reset()
    return http_shop


@pytest.fixture
def new_gateway(console):
    made = []

    def make(**settings):
        made.append(Gateway(console, **settings))
        return made[-1]

    yield make
    for each in made:
        each.executor.sessions.close()


@pytest.fixture
def gateway(new_gateway, shop):
    gateway = new_gateway(url=shop.url, headers={"Authorization": f"Bearer {CREDENTIAL}"})
    gateway.accept(look="allowed", write="review", refund="allowed")
    return gateway
