"""Runs: an agent appends its steps, and reads what it has left and how each qualified profile has fared."""

from typing import Literal

from django.http import HttpResponse
from django.utils import timezone
from ninja import Field, Router, Schema

from approvals.api.base import AgentRequest, idempotency_key, openapi_body
from approvals.api.replies import Problem
from approvals.core import exceptions, problems, rate_limits
from approvals.intake import authority_claims
from approvals.persona import costs, profiles, runs, stop_conditions
from approvals.persona.models import Profile
from approvals.proposals.totals import Totals
from audit.proof.canonical import JSON

router = Router()


class Remaining(Schema):
    """The least that any limit leaves. Null where there is none."""

    steps: int | None
    cost: str | None
    proposals: int | None
    seconds: int | None


class QualifiedProfile(Schema):
    id: str
    model: str
    prompt: str | None
    tools: str | None
    cost_per_success: str | None
    actions: dict[str, dict[str, int]] = Field(description="By action: " + ", ".join(profiles.OUTCOMES))


class RunReply(Schema):
    run: str
    steps: int
    cost: str
    proposals: int
    remaining: Remaining
    next: Literal["continue", "stop"]
    reason: str | None
    profiles: list[QualifiedProfile]


@router.post(
    "/steps", response={201: RunReply, 200: RunReply, 400: Problem}, openapi_extra=openapi_body(runs.Step, key=True)
)
def append_step(request: AgentRequest) -> HttpResponse:
    """Appends a step to the run that it names. The first step, or proposal, begins a run."""
    rate_limits.STEPS.spend(request.auth.id)
    with authority_claims.refuse_in_unknown_keys():
        name, is_new = runs.append(
            problems.read_body(request), actor=request.auth.id, idempotency_key=idempotency_key(request)
        )
    return problems.json_response(_reply(request, name), 201 if is_new else 200)


@router.get("/run", response={200: RunReply, 400: Problem})
def read_run(request: AgentRequest, name: str) -> HttpResponse:
    """A run that has not begun has used nothing."""
    if not 0 < len(name) <= 200:
        raise exceptions.InvalidInput((("name",), "A run's name has 1 to 200 characters."))
    return problems.json_response(_reply(request, name))


def _reply(request: AgentRequest, name: str) -> JSON:
    agent = request.auth.id
    run = runs.find(name, actor=agent)
    meter = stop_conditions.Meter(request.version, Totals(), agent, run, timezone.now())
    remaining: JSON = dict.fromkeys(stop_conditions.Measure.values)
    for stop in sorted(meter.stops, key=meter.left, reverse=True):
        remaining[stop.measure] = stop_conditions.amount(stop.measure, max(meter.left(stop), 0))
    reached = meter.reached(stop_conditions.Measure.STEPS)
    ids = [each.profile for each in profiles.qualified(request.version).values() if each.agent == agent]
    return {
        "run": name,
        "steps": run.steps if run else 0,
        "cost": costs.to_text(run.cost if run else 0),
        "proposals": run.proposals if run else 0,
        "remaining": remaining,
        "next": "stop" if reached else "continue",
        "reason": reached and f"A stop condition is reached: {stop_conditions.describe(reached)}.",
        "profiles": [
            _profile(record) for record in profiles.track_records(Profile.objects.filter(id__in=ids).order_by("model"))
        ],
    }


def _profile(record: profiles.TrackRecord) -> JSON:
    profile, cost = record.profile, record.cost_per_success
    return {
        "id": profile.id,
        "model": profile.model,
        "prompt": profile.prompt or None,
        "tools": profile.tools or None,
        "cost_per_success": None if cost is None else costs.to_text(cost),
        "actions": record.by_action(),
    }
