"""Servers that the worker starts, and servers that misbehave."""

import json
import os
import sys
from pathlib import Path

import pytest

from approvals.gateway.models import Offer
from tests.conftest import DATA
from tests.gateway import server
from tests.gateway.conftest import CREDENTIAL, said, status
from tests.support.demo import free_port

COMMAND = [sys.executable, server.__file__]


def test_a_command_gets_little_shares_nothing_and_is_started_again(new_gateway, console, tmp_path):
    gateway = new_gateway(command=COMMAND, env={"API_KEY": CREDENTIAL, "MODE": "done"})
    gateway.accept(look="allowed", write="allowed")
    (ordinary := tmp_path / "notes.txt").touch()
    [other_home] = (DATA / "mcp-homes").glob("*-tools")
    (other_home / "cache").touch()
    database = [path for path in DATA.rglob(".s.PGSQL.*") if path.is_socket()]
    paths = [ordinary, DATA / "secrets/console", other_home / "cache", f"/proc/{os.getpid()}/environ", *database]

    seen = json.loads(said(gateway.call("look", then="inspect", paths=[*map(str, paths)])))
    assert seen["could"] == [str(ordinary)]
    assert seen["env"].keys() - {"LC_CTYPE"} == {"PATH", "HOME", "API_KEY", "MODE"}  # Python sets the first itself
    assert (seen["env"]["API_KEY"], seen["env"]["MODE"]) == ("[credential]", "done")
    assert Path(seen["env"]["HOME"]).parent == other_home.parent

    assert said(gateway.call("look")) == "done 2"
    assert said(gateway.call("look", agent=console.add_agent(actions=["mcp.shop"]))) == "done 1"
    lost = gateway.call("write", text="a", then="die")
    assert status(lost) == "indeterminate"
    assert "stopped before it had answered" in said(lost)
    assert said(gateway.call("look")) == "done 1"


@pytest.mark.parametrize(
    ("command", "problem"),
    [
        (["no-such-program"], "no-such-program could not be run"),
        (["sh", "-c", 'echo "Bad key $API_KEY" >&2'], "Bad key [credential]"),
        (["yes"], "did not answer in time"),
        (["sh", "-c", "read request; cat /dev/zero"], "over 16 MB"),
    ],
)
def test_administrators_are_told_what_is_wrong_with_a_command(new_gateway, console, command, problem):
    new_gateway(command=command, env={"API_KEY": CREDENTIAL}, timeout="1s" if command == ["yes"] else "30s")
    assert problem in Offer.objects.get().problem
    assert problem in console.admin.page("/admin/gateways")


def test_a_server_that_hangs_leaves_the_outcome_unknown(new_gateway, shop):
    gateway = new_gateway(url=shop.url, timeout="2s")
    gateway.accept(write="allowed")
    result = gateway.call("write", text="a", then="sleep", seconds=10)
    assert status(result) == "indeterminate"
    assert "did not answer in time" in said(result)


def test_a_call_to_a_server_that_is_down_fails_at_once(gateway, new_gateway):
    result = new_gateway(url=f"http://127.0.0.1:{free_port()}/mcp").call("look")
    assert status(result) == "failed"
    assert "Nothing was sent. No connection" in said(result)
