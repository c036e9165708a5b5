"""The evidence bundle of an agent's own proposal."""

from typing import Annotated

from django.http import HttpResponse
from ninja import Query, Router

from approvals.api.base import AgentRequest
from approvals.api.replies import Problem
from approvals.core import problems
from approvals.proposals import access
from audit import bundle

router = Router()


@router.get("/proposals/{id}/evidence", response={200: dict, 400: Problem})
def evidence(request: AgentRequest, id: str, since: Annotated[int, Query(ge=0)] = 0) -> HttpResponse:
    """The evidence bundle, for `countersign verify`. An agent's copy withholds facts and people's details.

    `since` is the size of a checkpoint that you hold: the bundle then proves that the log extends it.
    """
    proposal = access.read_own(id, actor=request.auth.id)
    return problems.json_response(bundle.build(proposal.id, for_agent=True, since=since))
