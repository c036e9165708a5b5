"""Reads what an agent sent into a draft: checked and normalised, and not yet a document."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from django.utils import timezone
from pydantic import Field

from approvals import actions
from approvals.actions import gateway_call
from approvals.actions.base import PARAMETERS, SUMMARY_LENGTH
from approvals.actions.fields import ProposalId
from approvals.actions.gateway_call import GatewayCall
from approvals.actions.permission import PermissionRequest
from approvals.core import exceptions, validation
from approvals.identity import time_zone
from approvals.identity.models import Agent
from approvals.intake import attachments, authority_claims
from approvals.persona.runs import ClaimedProfile
from approvals.policy import rule_cost
from approvals.policy.rules import Policy
from approvals.proposals.models import Proposal
from audit.proof.canonical import JSON
from audit.proof.statuses import Status

DEFAULT_LIFETIME = timedelta(days=7)
MAX_LIFETIME = timedelta(days=90)  # from its pay date, if it has one
MAX_AHEAD = timedelta(days=366)
_ANY_ID = "0" * 32

AttachmentIds = Annotated[list[Annotated[str, Field(pattern=attachments.ID_PATTERN)]], Field(max_length=20)]


class Submission(validation.StrictModel):
    status: Literal["proposal", "information"]
    action: Annotated[str, Field(max_length=200)] | None = Field(None, description="Required for a proposal.")
    parameters: dict[str, Any] | None = Field(None, description="Required for a proposal.")
    text: str | None = Field(None, description="Required for information.")
    rationale: str | None = None
    attachments: AttachmentIds | None = None
    expires_in: Annotated[int, Field(ge=1, le=int((MAX_AHEAD + MAX_LIFETIME).total_seconds()))] | None = None
    duplicate_of: ProposalId | None = Field(None, description="The same as parameters.duplicate_of.")
    compensates: ProposalId | None = Field(
        None, description="A proposal of yours that succeeded, and that this undoes."
    )
    run: Annotated[str, Field(max_length=200)] | None = None
    profile: ClaimedProfile | None = None
    sources: dict[str, str] | None = Field(None, description="Where each parameter came from, by JSON Pointer.")


@dataclass(frozen=True)
class Draft:
    action: str | None
    parameters: JSON
    summary: str
    claims: JSON
    attachments: list[JSON]
    lifetime: timedelta
    is_information: bool = False
    payment: actions.Payment | None = None

    def due_at(self, zone: ZoneInfo) -> datetime | None:
        return time_zone.start_of(self.payment.execute_on, zone) if self.payment and self.payment.execute_on else None


def parse(body: Any, agent: Agent, policy: Policy, zone: ZoneInfo, *, through_gateway: bool = False) -> Draft:
    authority_claims.refuse_in_submission(body)
    with authority_claims.refuse_in_unknown_keys():
        given = validation.validate(Submission, body)
        is_information = given.status == "information"
        _require(given, "text" if is_information else "action")
        if given.parameters is not None:
            _require(given, "action")
        if not is_information:
            _require(given, "parameters")
        action = _action(given.action, agent, policy, is_information) if given.action is not None else None
        if isinstance(action, GatewayCall) and not through_gateway and not is_information:
            address = f"/mcp/{action.name.removeprefix(gateway_call.PREFIX)}"
            raise exceptions.InvalidInput((("action",), f"This is a gateway. Call its tools over MCP, at {address}."))
        parameters = action.normalise(_parameters(given, action)) if action and given.parameters is not None else {}

    attached = attachments.describe(given.attachments or [], actor=agent.id)
    if action and not is_information:
        action.check_attachments(attached)
        if isinstance(action, PermissionRequest):
            _action(parameters["action"], agent, policy, is_information)  # it cannot ask for what it may not propose
        rule_cost.require_affordable(policy, action.name, parameters)
        summary, payment = action.summary(parameters), action.payment(parameters)
        policy.document_target(action.name, parameters, _ANY_ID)  # refuses what no request can be built from
    else:
        summary, payment = " ".join((given.text or "")[: 10 * SUMMARY_LENGTH].split()), None
    if given.compensates:
        _check_undoable(given.compensates, agent)
    return Draft(
        action=given.action,
        parameters=parameters,
        summary=actions.summary_line(summary),
        claims={
            key: body[key] for key in ("text", "rationale", "sources", "run", "profile", "compensates") if body.get(key)
        },
        attachments=attached,
        lifetime=_lifetime(given.expires_in, payment.execute_on if payment else None, zone),
        is_information=is_information,
        payment=payment,
    )


def _lifetime(seconds: int | None, execute_on: date | None, zone: ZoneInfo) -> timedelta:
    wait = _wait_until(execute_on, zone) if execute_on else timedelta()
    if not seconds:
        return wait + DEFAULT_LIFETIME
    if (lifetime := timedelta(seconds=seconds)) <= wait:
        raise exceptions.InvalidInput((("expires_in",), "It would expire before its execution date."))
    if lifetime > wait + MAX_LIFETIME:
        detail = f"It must expire within {MAX_LIFETIME.days} days of now, or of its execution date if it has one."
        raise exceptions.InvalidInput((("expires_in",), detail))
    return lifetime


def _wait_until(day: date, zone: ZoneInfo) -> timedelta:
    now = timezone.now()
    today = time_zone.day_of(now, zone)
    # The company's yesterday may still be the agent's today.
    if not time_zone.day_of(now - timedelta(hours=12), zone) <= day <= today + MAX_AHEAD:
        detail = f"This must be today, which is {today} in {zone.key}, or within the next {MAX_AHEAD.days} days."
        raise exceptions.InvalidInput(((*PARAMETERS, "execute_on"), detail))
    return max(time_zone.start_of(day, zone) - now, timedelta())


def _check_undoable(id: str, agent: Agent) -> None:
    if not Proposal.objects.filter(id=id, proposer=agent.id, status=Status.SUCCEEDED).exists():
        raise exceptions.InvalidInput((("compensates",), "This must be a proposal of yours that has succeeded."))


def _parameters(given: Submission, action: actions.Action) -> JSON:
    """A duplicate is named inside the fingerprint, wherever the agent wrote it."""
    parameters = given.parameters or {}
    if not given.duplicate_of:
        return parameters
    if not action.moves_money or parameters.get("duplicate_of", given.duplicate_of) != given.duplicate_of:
        raise exceptions.InvalidInput((("duplicate_of",), "This names one duplicate, and only a payment can have one."))
    return {**parameters, "duplicate_of": given.duplicate_of}


def _require(given: Submission, key: str) -> None:
    value = getattr(given, key)
    if value is None or (isinstance(value, str) and not value.strip()):
        raise exceptions.InvalidInput(((key,), f'This is required where the status is "{given.status}".'))


def _action(name: str, agent: Agent, policy: Policy, is_information: bool) -> actions.Action:
    granted = [action for action in agent.actions if action in policy.actions]
    choices = f"You may propose: {', '.join(granted) or 'nothing'}."
    if name not in policy.actions:
        raise exceptions.InvalidInput((("action",), f"This console has no such action. {choices}"))
    if name not in granted and not is_information:
        raise exceptions.Forbidden("action_not_granted", f"The action {name} is not granted to you. {choices}")
    return policy.actions[name]
