"""Reads what an agent sent into a draft: checked and normalised, and not yet a document."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Annotated, Any, Literal

from pydantic import Field

from approvals import actions, refusals, text
from approvals.actions.base import SUMMARY_LENGTH
from approvals.actions.fields import ProposalId
from approvals.actions.transfer import Transfer
from approvals.identity.models import Agent
from approvals.intake import attachments, authority_claims
from approvals.policy.rules import Policy
from audit.proof.canonical import JSON

DEFAULT_LIFETIME = timedelta(days=7)
MAX_LIFETIME = timedelta(days=90)

AttachmentIds = Annotated[list[Annotated[str, Field(pattern=attachments.ID_PATTERN)]], Field(max_length=20)]


class Profile(refusals.Schema):
    """How the agent was set up to think. Each part is a name, a digest or the content itself."""

    model: Annotated[str, Field(max_length=200)] | None = None
    prompt: Any = None
    tools: Any = None
    context: Any = None
    memory: Any = None


class Submission(refusals.Schema):
    status: Literal["proposal", "information"]
    action: Annotated[str, Field(max_length=200)] | None = Field(None, description="Required for a proposal.")
    parameters: dict[str, Any] | None = Field(None, description="Required for a proposal.")
    text: str | None = Field(None, description="Required for information.")
    rationale: str | None = None
    attachments: AttachmentIds | None = None
    expires_in: Annotated[int, Field(ge=1, le=int(MAX_LIFETIME.total_seconds()))] | None = None
    duplicate_of: ProposalId | None = Field(None, description="The same as parameters.duplicate_of.")
    run: Annotated[str, Field(max_length=200)] | None = None
    profile: Profile | None = None
    sources: dict[str, str] | None = Field(None, description="Where each parameter came from, by JSON Pointer.")


@dataclass(frozen=True)
class Draft:
    action: str | None
    parameters: JSON
    gist: actions.Gist
    claims: JSON
    attachments: list[JSON]
    lifetime: timedelta
    informs: bool = False


def read(body: Any, agent: Agent, policy: Policy) -> Draft:
    authority_claims.refuse_in_submission(body)
    with authority_claims.spotted():
        given = refusals.validate(Submission, body)
        informs = given.status == "information"
        _require(given, "text" if informs else "action")
        if given.parameters is not None:
            _require(given, "action")
        if not informs:
            _require(given, "parameters")
        action = _action(given.action, agent, policy, informs) if given.action is not None else None
        parameters = action.normalise(_parameters(given)) if action and given.parameters is not None else {}

    words = " ".join((given.text or "")[: 10 * SUMMARY_LENGTH].split())
    return Draft(
        action=given.action,
        parameters=parameters,
        gist=action.gist(parameters) if action and not informs else actions.Gist(text.line(words, SUMMARY_LENGTH)),
        claims={key: body[key] for key in ("text", "rationale", "sources", "run", "profile") if body.get(key)},
        attachments=attachments.describe(given.attachments or [], actor=agent.id),
        lifetime=timedelta(seconds=given.expires_in) if given.expires_in else DEFAULT_LIFETIME,
        informs=informs,
    )


def _parameters(given: Submission) -> JSON:
    """A twin is named inside the fingerprint, wherever the agent wrote it."""
    parameters = given.parameters or {}
    if not given.duplicate_of:
        return parameters
    if given.action != Transfer.name or parameters.get("duplicate_of", given.duplicate_of) != given.duplicate_of:
        raise refusals.Invalid((("duplicate_of",), "This names one twin, of a transfer."))
    return {**parameters, "duplicate_of": given.duplicate_of}


def _require(given: Submission, key: str) -> None:
    value = getattr(given, key)
    if value is None or (isinstance(value, str) and not value.strip()):
        raise refusals.Invalid(((key,), f'This is required where the status is "{given.status}".'))


def _action(name: str, agent: Agent, policy: Policy, informs: bool) -> actions.Action:
    granted = [action for action in agent.actions if action in policy.actions]
    choices = f"You may propose: {', '.join(granted) or 'nothing'}."
    if name not in policy.actions:
        raise refusals.Invalid((("action",), f"This console has no such action. {choices}"))
    if name not in granted and not informs:
        raise refusals.Forbidden("action_not_granted", f"The action {name} is not granted to you. {choices}")
    return policy.actions[name]
