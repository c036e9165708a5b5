"""The fault run's calls through a gateway, and how they are held against what the server says that it ran."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import httpx

from bench import mcp_stub
from tests.support.demo import Demo

_UNDER_WAY = (None, "authorized", "executing")
_MAX_TRIES = 600


@dataclass
class ToolCall:
    order: str
    fate: str  # allowed, or what a reviewer does: approve, reject or ignore
    mishap: str
    proposal: str = ""  # the first that its caller was told of
    answer: str = ""


def make(
    demo: Demo,
    call: ToolCall,
    persistently: Callable[[Callable[[], httpx.Response]], httpx.Response],
    decide: Callable[[str, list[Any]], httpx.Response],
) -> None:
    """As a model would: the same call again, for as long as it is told that the call is under way."""
    arguments = {"order": call.order, "cents": 500, "then": call.mishap}
    body, headers = mcp_stub.request("note" if call.fate == "allowed" else "refund", arguments)
    post = partial(demo.agent.http.post, "/mcp/shop?wait=1", json=body, headers=headers)
    for _ in range(_MAX_TRIES):
        result = persistently(post).raise_for_status().json()["result"]
        told = result["_meta"].get("countersign/proposal", {})
        call.proposal, call.answer = call.proposal or told.get("id", ""), result["content"][0]["text"]
        if told.get("status") == "proposal" and told["id"] == call.proposal and call.fate in ("approve", "reject"):
            proposal = persistently(partial(demo.agent.http.get, f"/api/v1/proposals/{call.proposal}")).json()
            persistently(partial(decide, call.fate, [proposal]))
        elif told.get("status") not in _UNDER_WAY:
            return
        time.sleep(0.1)
    raise RuntimeError(f"{call.order} never ended: {call.answer}")


def compare(calls: list[ToolCall], ran: dict[str, int], rows: list[Any]) -> tuple[dict[str, int], Counter[str]]:
    """`rows` has the id, status and summary of each proposal."""
    ids, succeeded, unknown = {id for id, _, _ in rows}, set(), set()
    for _, status, summary in rows:
        order = summary.partition('order="')[2].partition('"')[0]
        succeeded |= {order} if status == "succeeded" else set()
        unknown |= {order} if status == "indeterminate" else set()
    faults = {
        "called twice": sum(count > 1 for count in ran.values()),
        "called without authorization": sum(call.order in ran for call in calls if call.fate in ("reject", "ignore")),
        "acknowledged proposals lost": sum(call.proposal not in ids for call in calls),
        "final statuses that disagree with the server": len((succeeded ^ ran.keys()) - unknown),
        "results of another call": sum(
            call.answer != f"done {call.order}" for call in calls if call.answer.startswith("done")
        ),
    }
    return faults, Counter(status for _, status, _ in rows)
