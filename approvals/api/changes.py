"""One request that watches every proposal of an agent, and one that reads many documents."""

from contextlib import suppress
from datetime import datetime
from typing import Annotated

from django.http import HttpResponse
from ninja import Field, Query, Router, Schema

from approvals.api import long_poll, replies
from approvals.api.base import AgentRequest
from approvals.api.replies import Problem, Reply
from approvals.core import problems
from approvals.feed import changes
from approvals.proposals import access
from audit import alarms
from audit.content import Contents, Erased
from audit.proof.statuses import Status

router = Router()

_NOW = "now"
_DOCUMENT_BYTES = 4 * 2**20


class Change(Schema):
    cursor: str
    id: str = Field(description="The proposal's.")
    status: Status = Field(description="What it became.")
    revision: int
    at: datetime


class Changes(Schema):
    changes: list[Change]
    proposals: dict[str, Reply] = Field(description="Those that changed, by id, as they stand now.")
    cursor: str = Field(description="Send this as `after` next time.")


class Documents(Schema):
    documents: dict[str, str] = Field(description="By the proposal's id: the canonical JSON, as a string.")


@router.get("/changes", response={200: Changes, 400: Problem})
def follow(
    request: AgentRequest,
    after: Annotated[str, Query(pattern=f"^{_NOW}$|{changes.CURSOR_PATTERN}")] = changes.START,
    wait: Annotated[float, Query(ge=0, le=long_poll.MAX_SECONDS)] = 0,
    limit: Annotated[int, Query(ge=1, le=5000)] = 1000,
) -> HttpResponse:
    """Every change of status after a cursor, in order. `after=now` answers at once with the newest cursor."""
    agent = request.auth.id
    if after == _NOW:
        return problems.json_response({"changes": [], "proposals": {}, "cursor": changes.newest(agent)})
    items = changes.after(after, limit, proposer=agent)
    listed = [*map(changes.as_json, items)]
    proposals = {
        id: replies.reply(each, request.version)
        for id, each in changes.proposals_of({item.proposal for item in items}, agent).items()
    }
    cursor = listed[-1]["cursor"] if listed else after
    response = problems.json_response({"changes": listed, "proposals": proposals, "cursor": cursor})
    if wait and not items:
        long_poll.mark(response, long_poll.Wait(agent, frozenset({changes.CHANGED}), wait))
    return response


@router.get("/documents", response={200: Documents, 400: Problem})
def read_documents(request: AgentRequest, id: Annotated[list[str], Query(max_length=100)]) -> HttpResponse:
    """Up to 100 of your documents. Those past 4 MB, and those that cannot be had, are left out: ask for each alone."""
    found, size = {}, 0
    for proposal in changes.proposals_of({*filter(access.is_id, id)}, request.auth.id).values():
        if size < _DOCUMENT_BYTES:
            with suppress(Erased, alarms.Tampered):
                raw = Contents().raw(proposal.fingerprint, of=proposal.id)
                found[proposal.id], size = raw.decode(), size + len(raw)
    return problems.json_response({"documents": found})
