"""The log's first entry, or its last hand-over, ties a database to the data folder that holds its keys."""

import secrets
from collections.abc import Iterable
from typing import NamedTuple

from django.conf import settings

from approvals.identity import invitations, people
from approvals.identity.authority import AuthorityTransaction
from approvals.policy import store
from audit import keys, timeline
from audit.proof import kinds


class WrongFolder(Exception):
    pass


class Founder(NamedTuple):
    id: str
    link: str


def found(tx: AuthorityTransaction, policy: str) -> None:
    where = {"origin": settings.ORIGIN, "rp_id": settings.RP_ID, "verifier_key": str(keys.log_signer().verifier_key)}
    tx.record(kinds.FOUNDED, actor=kinds.CONSOLE, subject=kinds.CONSOLE, **where)
    store.adopt(tx, policy, actor=kinds.CONSOLE)


def add_founder(
    tx: AuthorityTransaction, name: str, roles: Iterable[str], *, secret: str = "", id: str = ""
) -> Founder:
    """Someone whom the operator vouches for, so that their passkey needs no one's confirmation."""
    if id:
        people.revoke_ended_roles(tx)
        people.set_roles(tx, id, roles, actor=kinds.CONSOLE)
    id = id or people.add(tx, actor=kinds.CONSOLE, name=name, roles=roles).id
    secret = secret or secrets.token_urlsafe(32)
    invitations.invite(tx, id, secret, actor=kinds.CONSOLE, founding=True)
    return Founder(id, invitations.link(secret))


def is_founded() -> bool:
    last = timeline.last_body(kinds.FOUNDED, kinds.KEY_ROTATED)
    if last is not None and last.get("verifier_key") != str(keys.log_signer().verifier_key):
        raise WrongFolder(
            f"This database belongs to another console than the keys in {settings.DATA_DIR}. "
            "Use its own data folder, as the last rotation left it, or an empty database."
        )
    return last is not None
