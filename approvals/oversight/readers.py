"""Programs that follow the log under a read-only token: a SIEM, or a witness."""

import secrets
from datetime import timedelta

from django.utils import timezone

from approvals.core import exceptions
from approvals.identity import agents, authority, people
from approvals.identity.authority import AuthorityTransaction
from approvals.oversight import witnesses
from approvals.oversight.models import Reader, Visit
from audit import keys, timeline
from audit.log import Transaction
from audit.proof import kinds
from audit.proof.notes import Checkpoint, InvalidNote

SUBJECT = "readers"
_LOGGED_EVERY = timedelta(hours=1)  # or else each read would give the next one something to read


def new_token() -> str:
    return "csr_" + secrets.token_urlsafe(32)


def add(tx: AuthorityTransaction, *, actor: str, name: str, scope: str, digest: str) -> None:
    reader = Reader.objects.create(id=people.new_id("reader"), name=name, scope=scope, digest=digest, added_at=tx.now)
    tx.record(kinds.READER_ADDED, actor=actor, subject=SUBJECT, reader=reader.id, name=name, scope=scope)


def revoke(tx: AuthorityTransaction, id: str, *, actor: str) -> None:
    reader = Reader.objects.get(id=id)
    reader.revoked_at = tx.now
    reader.save()
    tx.record(kinds.READER_REVOKED, actor=actor, subject=SUBJECT, reader=id, name=reader.name)


def authenticate(authorization: str, scope: str) -> Reader:
    scheme, _, secret = authorization.strip().partition(" ")
    if scheme.lower() != "bearer":
        raise exceptions.Unauthenticated("no_token", "Send the header Authorization: Bearer <read-only token>.")
    with Transaction():
        authority_is_intact = authority.is_intact(authority.lock())
        reader = Reader.objects.filter(digest=agents.token_digest(secret.strip()), revoked_at=None).first()
    if not reader or not reader.is_intact():
        detail = "That is not an active read-only token. It may still need a signature, or have been revoked."
        raise exceptions.Unauthenticated("unknown_token", detail)
    if not authority_is_intact:
        raise exceptions.Conflict("alarm", "An alarm was raised about who has authority. Tell an administrator.")
    if reader.scope != scope:
        raise exceptions.Forbidden("wrong_scope", f"This takes a {scope} token, and that is a {reader.scope} token.")
    return reader


def read(reader: Reader, cursor: int, count: int) -> list[timeline.Event]:
    events = timeline.by_index(cursor, count)
    with Transaction() as tx:
        visit, _ = Visit.objects.update_or_create(reader=reader, defaults={"size": cursor + count, "at": tx.now})
        if events and (not visit.logged_at or visit.logged_at < tx.now - _LOGGED_EVERY):
            visit.logged_at = tx.now
            visit.save()
            tx.record(
                kinds.EXPORTED, actor=reader.id, subject=SUBJECT, what="the feed", filters={"cursor": str(cursor)}
            )
    return events


def witnessed(reader: Reader, note: str) -> int:
    try:
        checkpoint = Checkpoint.open(note, keys.log_signer().verifier_key)
        witnesses.accept(note, checkpoint)
    except InvalidNote as error:
        raise exceptions.InvalidInput(((), f"Send a checkpoint of this log as the body. {error}")) from None
    Visit.objects.update_or_create(reader=reader, defaults={"size": checkpoint.size, "at": timezone.now()})
    return checkpoint.size
