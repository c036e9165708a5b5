"""A decision is a passkey signature over a statement: `begin` writes the statement, `finish` takes the signature.

Each takes several requests, and does all or none: where one is refused, the caller tries each alone.
"""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Annotated, Literal, NamedTuple

import orjson
from django.conf import settings
from django.utils import timezone
from pydantic import Field, field_validator

from approvals.core import exceptions, validation
from approvals.identity import authority, challenges, directory, passkeys
from approvals.identity.models import Challenge
from approvals.permissions import activation
from approvals.policy.facts import Snapshot
from approvals.proposals import access
from approvals.proposals.models import Proposal
from approvals.proposals.transaction import ProposalTransaction
from approvals.review import approval_state, authorize, browser_confirmation, effects, queries
from approvals.review.approval_state import ApprovalState, Choice
from approvals.review.models import Decision
from audit.content import Contents
from audit.proof import assertions, canonical, formats, kinds, signatures
from audit.proof.canonical import JSON
from audit.proof.statuses import Status

MAX_ITEMS = 100
MAX_COMMENT = 2000

Digest = Annotated[str, Field(pattern=canonical.DIGEST_PATTERN)]

_KINDS: dict[str, kinds.Kind] = {
    Choice.APPROVE: kinds.APPROVED,
    Choice.REJECT: kinds.REJECTED,
    Choice.REQUEST_CHANGES: kinds.CHANGES_REQUESTED,
    Choice.ABSTAIN: kinds.ABSTAINED,
}


class StatementItem(validation.StrictModel):
    proposal: str = Field(pattern=access.ID_PATTERN)
    fingerprint: Digest
    assessment: Digest


class DecisionInput(validation.StrictModel):
    decision: Literal["approve", "reject", "request_changes", "abstain"]
    items: list[StatementItem] = Field(min_length=1, max_length=MAX_ITEMS)
    comment: str | None = Field(None, max_length=MAX_COMMENT, pattern=r"^[^\x00]*$")
    effects: dict[str, str] | None = None  # what the page said that approving would do, by proposal

    @field_validator("items")
    @classmethod
    def _each_once(cls, items: list[StatementItem]) -> list[StatementItem]:
        if len({item.proposal for item in items}) < len(items):
            raise ValueError("A statement names each proposal once")
        return items


class BeginRequest(NamedTuple):
    intent: DecisionInput
    actor: str


class StatementToSign(NamedTuple):
    statement: str
    options: JSON  # that ask an authenticator to sign it
    payment: JSON | None  # what the browser's payment dialog is to show, where it can be used


class SignedStatement(NamedTuple):
    statement: str
    credential: JSON
    actor: str
    effects: Mapping[str, str] | None = None


def begin(requests: Sequence[BeginRequest]) -> list[StatementToSign]:
    current, now = directory.current(), timezone.now()
    ids = [item.proposal for each in requests for item in each.intent.items]
    proposals, contents = queries.proposals(ids), Contents()
    alone = {intent.items[0].proposal for intent, _ in requests if len(intent.items) == 1}
    payments = [each.fingerprint for each in proposals if each.currency and each.id in alone]
    contents.fetch([*payments, *(each.assessment for each in proposals)])  # one query for both
    states = approval_state.load(proposals, current, contents)
    written = [_write_statement(intent, _signer(current, actor), states, contents, now) for intent, actor in requests]
    for intent, actor in requests:
        if intent.effects is not None and intent.decision == Choice.APPROVE.value:
            snapshot = Snapshot(authority.version(), current, now)
            approved = [states[item.proposal] for item in intent.items]
            effects.require_as_shown(intent.effects, current.people[actor], approved, contents, snapshot)
    challenges.issue(*(challenge for _, challenge in written))
    return [begun for begun, _ in written]


def _write_statement(
    intent: DecisionInput,
    person: directory.Member,
    states: Mapping[str, ApprovalState],
    contents: Contents,
    now: datetime,
) -> tuple[StatementToSign, Challenge]:
    items = [item.model_dump() for item in intent.items]
    decided_on = _check_items(person, intent.decision, items, states, now)
    needs_bound_key = _needs_bound_key(intent.decision, decided_on)
    comment = b""
    if text := (intent.comment or "").strip():
        comment = canonical.dumps({"format": formats.COMMENT, "text": text, "salt": canonical.salt()})
    stated = {
        "format": formats.STATEMENT,
        "console": settings.LOG_ORIGIN,
        "reviewer": person.id,
        "decision": intent.decision,
        "items": items,
        "comment": canonical.digest(comment) if comment else None,
        "nonce": canonical.salt(),
        "expires_at": canonical.timestamp(now + challenges.LIFETIME),
    }
    statement = canonical.dumps(stated).decode()
    challenge = signatures.challenge_of(statement)
    usable = [key.id for key in person.passkeys.values() if key.device_bound or not needs_bound_key]
    options = assertions.request_options(passkeys.relying_party(), challenge, usable)
    return (
        StatementToSign(statement, options, browser_confirmation.offer(stated, decided_on, contents)),
        challenges.new(challenge, holder=person.id, now=now, attachment=comment.decode()),
    )


class _ChangesAuthority(Exception):
    """The statement puts a permission in force, which takes a lock that other signatures do without."""


def finish(signed: Sequence[SignedStatement]) -> list[list[Proposal]]:
    """Records the decision on every item of every statement, in one transaction."""
    try:
        return _finish(signed, changes_authority=False)
    except _ChangesAuthority:
        return _finish(signed, changes_authority=True)


def _finish(signed: Sequence[SignedStatement], *, changes_authority: bool) -> list[list[Proposal]]:
    with ProposalTransaction(changes_authority=changes_authority) as tx:
        issued = challenges.consume(*((signatures.challenge_of(each.statement), each.actor) for each in signed))
        # From here on each statement is known to be one that `begin` wrote for its signer.
        ids = [item["proposal"] for each in signed for item in orjson.loads(each.statement)["items"]]
        if len(set(ids)) < len(ids):
            raise exceptions.Conflict("overlap", "Two statements on one proposal have to be taken one after the other.")
        if len(signed) > 1 and any(each.effects is not None for each in signed):
            raise exceptions.Conflict("overlap", "Another statement could change the effect, so this one goes alone.")
        claimed = [
            passkeys.Assertion(
                _signer(tx.directory, each.actor),
                challenge,
                each.credential,
                browser_confirmation.expected(orjson.loads(each.statement), each.credential, tx.contents),
            )
            for each, challenge in zip(signed, issued, strict=True)
        ]
        try:
            results = passkeys.verify_assertions(tx, *claimed)
        except exceptions.RequestError as refusal:
            refusal.subject = ids[0] if len(ids) == 1 else None
            raise

        states = approval_state.load(tx.lock(ids).values(), tx.directory, tx.contents)
        decided = [
            _decide(tx, each, assertion, verified, states)
            for each, assertion, verified in zip(signed, claimed, results, strict=True)
        ]
        authorize.advance(tx, [each for choice, group in decided if choice == Choice.APPROVE for each in group])
        requests = [state.proposal for state in states.values() if state.proposal.requests_permission]
        if authorized := [request for request in requests if request.status == Status.AUTHORIZED]:
            if not changes_authority:
                raise _ChangesAuthority
            activation.activate(tx, authorized, {})  # at once, so that the agent's very next proposal finds it
        return [[each.proposal for each in group] for _, group in decided]


def _decide(
    tx: ProposalTransaction,
    signed: SignedStatement,
    assertion: passkeys.Assertion,
    verified: assertions.VerifiedCredential,
    states: Mapping[str, ApprovalState],
) -> tuple[str, list[ApprovalState]]:
    statement = signed.statement
    parsed, person, now = orjson.loads(statement), assertion.person, tx.now
    choice = parsed["decision"]
    decided_on = _check_items(person, choice, parsed["items"], states, now)
    if signed.effects is not None and choice == Choice.APPROVE:
        effects.lock_and_require_as_shown(tx, signed.effects, person, decided_on)
    device_bound = person.passkeys[verified.credential_id].device_bound and not verified.backup_eligible
    if _needs_bound_key(choice, decided_on) and not device_bound:
        raise passkeys.BadSignature("synced_passkey", "This needs a passkey that is bound to one device.")
    browser_confirmation.check(parsed, decided_on, used_dialog=bool(assertion.dialog))

    signature = tx.store(signatures.assemble(passkeys.relying_party(), statement, assertion.credential))
    comment = tx.store(assertion.challenge.attachment.encode()) if assertion.challenge.attachment else ""
    for state in decided_on:
        decision = Decision(
            proposal_id=state.proposal.id,
            signature=signature,
            assessment=state.proposal.assessment,
            person=person.id,
            passkey=verified.credential_id,
            device_bound=device_bound,
            confirmed_by_browser=bool(assertion.dialog),
            choice=choice,
            comment=comment,
            signed_at=now,
        )
        _record(tx, state, decision)
    return choice, decided_on


def _record(tx: ProposalTransaction, state: ApprovalState, decision: Decision) -> None:
    tx.add(decision)
    state.decisions.append(decision)
    proposal, kind = state.proposal, _KINDS[decision.choice]
    signed: JSON = {
        "fingerprint": proposal.fingerprint,
        "assessment": proposal.assessment,
        "signature": decision.signature,
    }
    if kind.status:
        text = tx.contents.json(decision.comment, of=proposal.id)["text"] if decision.comment else ""
        tx.move(proposal, kind, actor=decision.person, fields={"cause": text}, **signed)
    else:
        tx.record(kind, actor=decision.person, subject=proposal.id, **signed)


def _signer(current: directory.Directory, actor: str) -> directory.Member:
    if actor not in current.people:
        raise exceptions.Forbidden("not_a_reviewer", "You are not among those who decide on this console.")
    return current.people[actor]


def _needs_bound_key(choice: str, states: list[ApprovalState]) -> bool:
    return choice == Choice.APPROVE and any(each.requirement.device_bound for each in states)


def _check_items(
    person: directory.Member, choice: str, items: list[JSON], states: Mapping[str, ApprovalState], now: datetime
) -> list[ApprovalState]:
    for item in items:
        if not (state := states.get(item["proposal"])):
            raise access.not_found()
        proposal = state.proposal
        proposal.check_seal()
        refusal = state.refusal_for(person, choice, now)
        if not refusal and (item["fingerprint"], item["assessment"]) != (
            proposal.fingerprint,
            proposal.assessment,
        ):
            detail = (
                "This proposal, or what the console knows about it, changed after the page showed it. Read it again."
            )
            refusal = exceptions.Conflict("stale", detail, subject=proposal.id)
        if refusal:
            if len(items) > 1 and not isinstance(refusal, exceptions.NotFound):
                refusal.detail = f"Nothing was signed, because of {proposal.summary}. {refusal.detail}"
            raise refusal
    return [states[item["proposal"]] for item in items]
