"""`countersign demo --mcp`, with the official SDK as the client: both revisions, and `countersign-mcp NAME`."""

import asyncio
import shlex
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from approvals.demo import gateways
from approvals.demo.ownership import CannotStart
from approvals.policy.rules import Policy
from tests.gateway import server
from tests.support.demo import ENVIRONMENT, Demo, eventually

ACCEPT = {"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": "2025-11-25"}


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    command = shlex.join([sys.executable, server.__file__])
    with Demo(tmp_path_factory.mktemp("demo"), "--empty", f"--mcp=my-shop={command}") as demo:
        yield demo


def connect(demo, how):
    if how == "stdio":
        environment = ENVIRONMENT | {"COUNTERSIGN_URL": demo.url, "COUNTERSIGN_TOKEN": demo.agent.token}
        arguments = ["-c", "from countersign.mcp import main; main()", "my-shop"]
        return Client(StdioServerParameters(command=sys.executable, args=arguments, env=environment), mode="legacy")
    http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {demo.agent.token}"}, timeout=70, trust_env=False)
    return Client(streamable_http_client(f"{demo.url}/mcp/my-shop", http_client=http), mode=how)


def waiting_callers(demo):
    return demo.sql("SELECT deadline FROM gateway_call, unnest(waiting_until) deadline")


@pytest.mark.parametrize("how", ["auto", "legacy", "stdio"])
def test_a_client_reads_freely_and_its_write_waits_for_a_passkey(demo, how):
    approved = []

    async def approve(progress, total, message):
        if message and not approved:
            approved.append(demo.agent.read({"id": message.rpartition("/")[2]}))
            demo.person().approve(*approved)

    async def use():
        async with connect(demo, how) as client:
            assert [tool.name for tool in (await client.list_tools()).tools] == ["look", "refund", "write"]
            assert not (await client.call_tool("look")).is_error
            return await client.call_tool("write", {"text": how}, progress_callback=approve)

    assert asyncio.run(use()).content[0].text.startswith("done")
    assert demo.agent.status(approved[0]) == "succeeded"


def test_a_caller_that_disconnects_or_cancels_no_longer_waits(demo):
    params = {"name": "write", "arguments": {"text": "never"}}
    call = {"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": params}
    with pytest.raises(httpx.ReadTimeout):
        demo.agent.http.post("/mcp/my-shop", json=call, headers=ACCEPT, timeout=1)
    eventually(lambda: not waiting_callers(demo))

    with ThreadPoolExecutor() as threads:
        threads.submit(demo.agent.http.post, "/mcp/my-shop", json=call, headers=ACCEPT)
        eventually(lambda: waiting_callers(demo))
        cancel = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 7}}
        assert demo.agent.http.post("/mcp/my-shop", json=cancel, headers=ACCEPT).status_code == 202
        eventually(lambda: not waiting_callers(demo))


@pytest.mark.parametrize(
    "source", ["# Ours\nactions:\n    # The hook\n    tool.call: {mode: gate}\n", "actions: {tool.call: {mode: gate}}"]
)
def test_a_gateway_is_added_to_a_policy_of_any_layout(source):
    assert Policy(gateways.with_gateways(source, ["files"])).actions.keys() >= {"tool.call", "mcp.files"}


@pytest.mark.parametrize("option", ["files", "Files=x", "files='x", "bank=x", "files=http://example.org/mcp"])
def test_a_bad_option_is_refused(option):
    with pytest.raises(CannotStart, match="--mcp"):
        gateways.add_executors([option])


def test_a_large_result_that_broke_off_goes_whole_to_the_next_identical_call(demo):
    params = {"name": "look", "arguments": {"then": "swell", "bytes": 16_000_000}}
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    with demo.agent.http.stream("POST", "/mcp/my-shop", json=call, headers=ACCEPT):
        pass
    [(first,)] = eventually(
        lambda: demo.sql(
            "SELECT id FROM gateway_call JOIN proposals_proposal ON id = proposal_id"
            " WHERE summary LIKE '%swell%' AND deliveries = 0"
        )
    )
    result = demo.agent.http.post("/mcp/my-shop", json=call, headers=ACCEPT).json()["result"]
    assert (result["_meta"]["countersign/proposal"]["id"], len(result["content"][0]["text"])) == (first, 16_000_000)
