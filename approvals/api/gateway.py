"""The steps of an MCP request that use the database. `site/mcp_server.py` runs them in batches, and waits between."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from django.http import HttpRequest
from django.utils import timezone

from approvals.actions import gateway_call
from approvals.api import replies
from approvals.api.base import Bearer
from approvals.core import exceptions
from approvals.core.batching import BatchLoader
from approvals.gateway import calls, queries, results, tools
from approvals.gateway.calls import Waiter
from approvals.identity import agents, authority, directory
from approvals.intake import submit
from approvals.policy import store
from approvals.proposals import access
from approvals.proposals.models import Proposal
from audit.content import Contents
from audit.proof.canonical import JSON
from audit.proof.statuses import FINAL, Status

ANSWERED = FINAL | {Status.INDETERMINATE, Status.CHANGES_REQUESTED}

_AGAIN = "Call this tool again with exactly the same arguments to keep waiting. It runs only once."
_ADVICE = {
    Status.PROPOSAL: f"This call is waiting for a person's approval, and has not run. {_AGAIN}",
    Status.UNFUNDED: f"This call is approved, but no budget has room for it yet, so it has not run. {_AGAIN}",
    Status.AUTHORIZED: f"This call is approved, but has not been sent yet. {_AGAIN}",
    Status.EXECUTING: f"This call is still running. {_AGAIN}",
    Status.CHANGES_REQUESTED: "A reviewer asked for changes, so this call has not run. Call with other arguments.",
    Status.INDETERMINATE: (
        "It is not known whether this call took effect. Do not try it another way. "
        "Unless the tool only reads, the same call is refused until people have recorded what happened."
    ),
    Status.SUCCEEDED: "This call ran, but its result was lost or has been erased.",
    Status.FAILED: "This call failed, and did nothing.",
    Status.DENIED: "Policy denied this call, so it has not run.",
    Status.REJECTED: "A reviewer rejected this call, so it has not run.",
    Status.EXPIRED: "This call expired before it ran. You may make it again.",
    Status.WITHDRAWN: "This call was withdrawn, so it has not run.",
}
_FROZEN = f"This call is approved, but held back by a freeze until administrators lift it. {_AGAIN}"


@dataclass(frozen=True)
class Caller:
    agent: str
    action: str
    authorization: str
    version: authority.Version


class Progress(NamedTuple):
    """How a call stands."""

    result: JSON  # for the caller, if it is answered now
    is_answered: bool
    message: str = ""  # while people decide


_fetch_facts = BatchLoader(submit.fetch_facts, slow=True)
_open = BatchLoader(calls.open_all)


def authenticate(request: HttpRequest, name: str) -> Caller:
    agent, action = Bearer()(request), gateway_call.PREFIX + name
    version = request.__dict__["version"]
    request.__dict__["auth"] = agent
    if not isinstance(store.in_force(version).actions.get(action), gateway_call.GatewayCall):
        raise exceptions.NotFound("not_found", "This console's policy has no such gateway.")
    if action not in agent.actions:
        raise exceptions.Forbidden("action_not_granted", f"The action {action} is not granted to you.")
    return Caller(agent.id, action, request.META["HTTP_AUTHORIZATION"], version)


def list_tools(caller: Caller) -> list[JSON]:
    executor = store.in_force(caller.version).settings[caller.action].executor or ""
    offered = queries.offered_digests([executor]).get(executor, {})
    accepted = tools.accepted(caller.version, caller.action).values()
    return [tool.parsed for tool in accepted if tools.is_callable(tool, offered)]


def open_call(caller: Caller, name: str, arguments: JSON, until: datetime) -> Waiter:
    request = calls.CallRequest(caller.action, name, arguments, actor=caller.agent, version=caller.version, until=until)
    if request.submission.needs_sources:
        _fetch_facts(request.submission)
    if isinstance(waiter := _open(request), exceptions.RequestError):
        raise waiter
    return waiter


def check_call(caller: Caller, waiter: Waiter) -> Progress:
    """If it is answered, the caller stops waiting and the outcome counts as delivered.

    That is recorded before the response leaves, or else a quick repeat could be given the old result.
    """
    if isinstance(progress := _check((caller, waiter)), exceptions.RequestError):
        raise progress
    return progress


@BatchLoader
def _check(waiting: Sequence[tuple[Caller, Waiter]]) -> list[Progress | exceptions.RequestError]:
    version, contents = authority.version(), Contents()
    proposals = access.read_all([waiter.proposal for _, waiter in waiting])
    contents.fetch(each.reference for each in proposals if each and results.may_have_one(each))
    found: list[Progress | exceptions.RequestError] = []
    delivered = []
    for (caller, waiter), proposal in zip(waiting, proposals, strict=True):
        try:
            agents.live_token(caller.authorization, directory.at(version))
            found.append(progress := _progress(access.require_own(proposal, actor=caller.agent), contents, version))
        except exceptions.RequestError as refusal:
            found.append(refusal)
        else:
            if progress.is_answered:
                delivered.append((waiter, int(bool(proposal and proposal.status != Status.CHANGES_REQUESTED))))
    if delivered:
        # Never before the outcome, whatever the clocks of two machines say.
        calls.leave_all(delivered, max(timezone.now(), *(each.changed_at for each in proposals if each)))
    return found


@BatchLoader
def leave(leaving: Sequence[tuple[Waiter, int]]) -> list[None]:
    calls.leave_all(leaving, timezone.now())
    return [None] * len(leaving)


def error_result(message: str) -> JSON:
    return {"content": [{"type": "text", "text": message}], "isError": True}


def _progress(proposal: Proposal, contents: Contents, version: authority.Version) -> Progress:
    reply = results.reply_to(proposal, contents) or {}
    if proposal.status == Status.SUCCEEDED and "result" in reply and proposal.cause in ("", results.RAN_WITH_ERROR):
        result = reply["result"]
        return Progress(result | {"_meta": (result.get("_meta") or {}) | _meta(proposal)}, True)
    advice, link = _ADVICE[Status(proposal.status)], replies.review_url(proposal)
    if proposal.status == Status.AUTHORIZED and directory.at(version).freeze_on(proposal.proposer):
        advice = _FROZEN
    words = (advice, proposal.cause, reply.get("error", {}).get("message"), f"People can see it at {link}")
    result = error_result(" ".join(filter(None, words))) | {"_meta": _meta(proposal)}
    result["content"] += reply.get("result", {}).get("content", [])
    message = f"Waiting for a person's approval at {link}" if proposal.status == Status.PROPOSAL else ""
    return Progress(result, proposal.status in ANSWERED, message)


def _meta(proposal: Proposal) -> JSON:
    return {"countersign/proposal": {"id": proposal.id, "status": proposal.status}}
