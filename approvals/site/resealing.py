"""Moves every seal in the database to a new secret, in one transaction. A seal that is broken is left as it is."""

from collections import Counter
from collections.abc import Iterator
from itertools import compress, islice

from django.apps import apps
from django.contrib.sessions.models import Session
from django.db import transaction

from approvals.identity import authority
from approvals.previews import rendering
from approvals.proposals import total_seals
from approvals.site import queries
from audit import guards, keys, log, timeline
from audit.proof import kinds
from audit.seals import Sealed

_BATCH_SIZE = 2000


class AuthorityTampered(Exception):
    pass


@transaction.atomic
def move_to(secret: bytes) -> None:
    models = [model for model in apps.get_models() if issubclass(model, Sealed)]
    version = authority.lock(exclusive=True)
    queries.lock_tables(models)
    authority.is_sealed.cache_clear()
    if not authority.is_intact(version):  # sealing it all again would vouch for whatever was done to it
        raise AuthorityTampered
    intact = Counter(rendering.reseal(secret))
    for model in models:
        with guards.lifted(model._meta.db_table):
            intact.update(_reseal(model, secret))
    total_seals.move_to(secret)
    Session.objects.all().delete()
    with keys.sealing_with(secret), log.Transaction() as tx:
        authority.reseal()
        done = {"secret_id": _id_of(secret), "resealed": intact[True], "broken": intact[False]}
        tx.record(kinds.SECRET_ROTATED, actor=kinds.CONSOLE, subject=kinds.CONSOLE, **done)


def has_moved_to(secret: bytes) -> bool:
    return (timeline.last_body(kinds.SECRET_ROTATED) or {}).get("secret_id") == _id_of(secret)


def _id_of(secret: bytes) -> str:
    with keys.sealing_with(secret):
        return keys.mac("secret id")[:32]


def _reseal(model: type[Sealed], secret: bytes) -> Iterator[bool]:
    """Says of each row whether it was intact."""
    stored = model._default_manager.iterator(_BATCH_SIZE)
    while rows := list(islice(stored, _BATCH_SIZE)):
        intact = [row.is_intact() for row in rows]
        kept = list(compress(rows, intact))
        with keys.sealing_with(secret):
            for row in kept:
                row.reseal()
        queries.save_seals(model, kept)
        yield from intact
