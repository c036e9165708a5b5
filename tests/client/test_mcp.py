import asyncio
import json

from mcp import Client, StdioServerParameters

from tests.client.support import PROGRAMS, examples, fresh
from tests.support.clients import tool_call, transfer


def asked(submission):
    return {"action": submission["action"], "parameters": submission["parameters"], "key": fresh()}


def test_the_quick_start_with_the_real_client(countersign):
    [settings] = json.loads(examples("integrations/mcp.md", "json")[0])["mcpServers"].values()
    environment = dict(zip(settings["env"], [countersign.url, countersign.token], strict=True))
    server = StdioServerParameters(command=f"{PROGRAMS}/{settings['command']}", env=environment)

    async def converse(client):
        async def use(tool, **arguments):
            result = await client.call_tool(tool, arguments)
            return result.content[0].text if result.is_error else result.structured_content

        assert "payment.transfer" in [action["name"] for action in (await use("actions"))["actions"]]
        assert "parameters.amount" in await use("propose", **asked(transfer("1,250")))
        assert "32 hex digits" in await use("status", id="../changes")

        first = await use("propose", **(payment := asked(transfer("12.00")) | {"run": fresh()}))
        assert first == await use("propose", **payment) == await use("status", id=first["id"], wait=0.05)
        assert countersign.client.run(payment["run"])["proposals"] == 1
        assert (await use("revise", id=first["id"], **asked(transfer("11.00"))))["revision"] == 2
        countersign.approve(*countersign.waiting())
        assert (await use("status", id=first["id"], wait=30))["status"] == "succeeded"
        assert "too_late" in await use("withdraw", id=first["id"])

        unwanted, wanted = [(await use("propose", **asked(tool_call())))["id"] for _ in range(2)]
        assert (await use("withdraw", id=unwanted))["status"] == "withdrawn"
        assert "not_authorized" in await use("claim", id=wanted)
        countersign.approve(*countersign.waiting())
        assert (await use("claim", id=wanted))["parameters"] == tool_call()["parameters"]
        assert "already_claimed" in await use("claim", id=wanted)
        assert (await use("report", id=wanted, status="succeeded"))["final"]

    async def connect():
        async with Client(server) as client:
            await converse(client)

    asyncio.run(connect())
