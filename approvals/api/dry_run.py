"""Tries a submission without making it. No fact is read, so no answer can give one away."""

from typing import Any

from django.http import HttpResponse
from ninja import Field, Router, Schema

from approvals.api.base import AgentRequest, openapi_body
from approvals.api.replies import Problem
from approvals.core import exceptions, problems
from approvals.identity import time_zone
from approvals.intake import drafts
from approvals.policy import store, wording

router = Router()


class Forecast(Schema):
    summary: str
    parameters: dict[str, Any] = Field(description="As they would be signed.")
    denied: bool
    reason: str
    depends_on: list[str] = Field(description="The rules that read facts, and so decide only on submission.")


@router.post("/dry-run", response={200: Forecast, 400: Problem}, openapi_extra=openapi_body(drafts.Submission))
def dry_run(request: AgentRequest) -> HttpResponse:
    """Checks and normalises a proposal, and applies the rules that need no facts. Nothing is stored."""
    policy = store.in_force(request.version)
    draft = drafts.parse(problems.read_body(request), request.auth, policy, time_zone.current())
    if draft.is_information or not draft.action:
        raise exceptions.InvalidInput((("status",), "Policy does not look at information, so there is nothing to try."))
    verdict, depends_on = policy.dry_run(draft.action, draft.parameters)
    return problems.json_response(
        {
            "summary": draft.summary,
            "parameters": draft.parameters,
            "denied": bool(verdict.denial),
            "reason": verdict.denial
            or f"By the rules that need no facts, it takes {wording.describe_verdict(verdict)}.",
            "depends_on": depends_on,
        }
    )
