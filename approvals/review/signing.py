"""A decision is a passkey signature over a statement: `begin` writes the statement, `finish` takes the signature."""

from collections.abc import Mapping
from datetime import datetime
from typing import Annotated, Literal

import orjson
from django.conf import settings
from django.utils import timezone
from pydantic import Field, field_validator

from approvals import refusals
from approvals.identity import challenges, passkeys, roster
from approvals.proposals import access
from approvals.proposals.change import Change
from approvals.proposals.models import Proposal
from approvals.review import authorize, standing
from approvals.review.models import Decision
from approvals.review.standing import Choice, Standing
from audit import sql
from audit.content import Contents
from audit.proof import assertions, canonical, formats, kinds, signatures
from audit.proof.canonical import JSON

MAX_ITEMS = 100
MAX_COMMENT = 2000

Digest = Annotated[str, Field(pattern=canonical.DIGEST_PATTERN)]

_KINDS: dict[str, kinds.Kind] = {
    Choice.APPROVE: kinds.APPROVED,
    Choice.REJECT: kinds.REJECTED,
    Choice.REQUEST_CHANGES: kinds.CHANGES_REQUESTED,
    Choice.ABSTAIN: kinds.ABSTAINED,
}


class Item(refusals.Schema):
    proposal: str = Field(pattern=access.ID_PATTERN)
    fingerprint: Digest
    assessment: Digest


class Intent(refusals.Schema):
    decision: Literal["approve", "reject", "request_changes", "abstain"]
    items: list[Item] = Field(min_length=1, max_length=MAX_ITEMS)
    comment: str | None = Field(None, max_length=MAX_COMMENT, pattern=r"^[^\x00]*$")

    @field_validator("items")
    @classmethod
    def _each_once(cls, items: list[Item]) -> list[Item]:
        if len({item.proposal for item in items}) < len(items):
            raise ValueError("A statement names each proposal once")
        return items


def begin(intent: Intent, *, actor: str) -> tuple[str, JSON]:
    """The statement to sign, and the options that ask an authenticator to sign it."""
    known, now = roster.current(), timezone.now()
    person = _member(known, actor)
    items = [item.model_dump() for item in intent.items]
    found = sql.select(Proposal, "WHERE id = ANY(%s)", [item["proposal"] for item in items])
    standings = _check(person, intent.decision, items, standing.load(found, known, Contents()), now)

    comment = b""
    if words := (intent.comment or "").strip():
        comment = canonical.dumps({"format": formats.COMMENT, "text": words, "salt": canonical.salt()})
    statement = canonical.dumps(
        {
            "format": formats.STATEMENT,
            "console": settings.LOG_ORIGIN,
            "reviewer": actor,
            "decision": intent.decision,
            "items": items,
            "comment": canonical.digest(comment) if comment else None,
            "nonce": canonical.salt(),
            "expires_at": canonical.timestamp(now + challenges.LIFETIME),
        }
    ).decode()
    challenge = signatures.challenge_of(statement)
    challenges.issue(challenge, holder=actor, now=now, attachment=comment.decode())
    bound = _needs_bound_key(intent.decision, standings)
    usable = [key.id for key in person.passkeys.values() if key.device_bound >= bound]
    return statement, assertions.request_options(passkeys.relying_party(), challenge, usable)


def finish(statement: str, credential: JSON, *, actor: str) -> list[Proposal]:
    """Records the decision on every item of the statement, or on none."""
    challenge = signatures.challenge_of(statement)
    with Change() as change:
        # From here on the statement is known to be one that `begin` wrote for this person.
        asked = challenges.spend(challenge, holder=actor)
        signed = orjson.loads(statement)
        choice, items = signed["decision"], signed["items"]
        person = _member(change.roster, actor)
        try:
            used = passkeys.use(change, person, challenge, credential, asked.issued_at)
        except refusals.Refusal as refusal:
            refusal.subject = items[0]["proposal"] if len(items) == 1 else None
            raise

        locked = change.lock(item["proposal"] for item in items).values()
        now = change.now
        standings = _check(person, choice, items, standing.load(locked, change.roster, change.contents), now)
        device_bound = person.passkeys[used.credential_id].device_bound and not used.backup_eligible
        if _needs_bound_key(choice, standings) and not device_bound:
            raise passkeys.BadSignature("synced_passkey", "This needs a passkey that is bound to one device.")

        signature = change.keep(signatures.assemble(passkeys.relying_party(), statement, credential))
        comment = change.keep(asked.attachment.encode()) if asked.attachment else ""
        for each in standings:
            decision = Decision(
                proposal_id=each.proposal.id,
                signature=signature,
                assessment=each.proposal.assessment,
                person=actor,
                passkey=used.credential_id,
                device_bound=device_bound,
                choice=choice,
                comment=comment,
                signed_at=now,
            )
            _record(change, each, decision)
        if choice == Choice.APPROVE:
            authorize.advance(change, standings)
        return [each.proposal for each in standings]


def _record(change: Change, each: Standing, decision: Decision) -> None:
    change.add(decision)
    each.decisions.append(decision)
    proposal, kind = each.proposal, _KINDS[decision.choice]
    signed: JSON = {
        "fingerprint": proposal.fingerprint,
        "assessment": proposal.assessment,
        "signature": decision.signature,
    }
    if kind.status:
        words = change.contents.json(decision.comment, of=proposal.id)["text"] if decision.comment else ""
        change.move(proposal, kind, actor=decision.person, fields={"cause": words}, **signed)
    else:
        change.record(kind, actor=decision.person, subject=proposal.id, **signed)


def _member(known: roster.Roster, actor: str) -> roster.Member:
    if actor not in known.people:
        raise refusals.Forbidden("not_a_reviewer", "You are not among those who decide on this console.")
    return known.people[actor]


def _needs_bound_key(choice: str, standings: list[Standing]) -> bool:
    return choice == Choice.APPROVE and any(each.requirement.device_bound for each in standings)


def _check(
    person: roster.Member, choice: str, items: list[JSON], standings: Mapping[str, Standing], now: datetime
) -> list[Standing]:
    for item in items:
        if not (each := standings.get(item["proposal"])):
            raise access.not_found()
        proposal = each.proposal
        proposal.check_seal()
        refusal = each.obstacle(person, choice, now)
        if not refusal and (item["fingerprint"], item["assessment"]) != (
            proposal.fingerprint,
            proposal.assessment,
        ):
            detail = (
                "This proposal, or what the console knows about it, changed after the page showed it. Read it again."
            )
            refusal = refusals.Conflict("stale", detail, subject=proposal.id)
        if refusal:
            if len(items) > 1:
                refusal.detail = f"Nothing was signed, because of {proposal.summary}. {refusal.detail}"
            raise refusal
    return [standings[item["proposal"]] for item in items]
