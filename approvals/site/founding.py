"""The log's first entry ties a database to the data folder that holds its keys."""

from django.conf import settings

from audit import keys, timeline
from audit.log import Transaction
from audit.proof import kinds


class WrongFolder(Exception):
    pass


def found(log: Transaction) -> None:
    key = str(keys.log_signer().verifier_key)
    log.record(
        kinds.FOUNDED,
        actor=kinds.CONSOLE,
        subject=kinds.CONSOLE,
        origin=settings.ORIGIN,
        rp_id=settings.RP_ID,
        verifier_key=key,
    )


def is_founded() -> bool:
    events = timeline.newest(1, named=[kinds.FOUNDED.name])
    if events and (events[0].body or {}).get("verifier_key") != str(keys.log_signer().verifier_key):
        raise WrongFolder(
            f"This database belongs to another console than the keys in {settings.DATA_DIR}. "
            "Use the data folder that it was set up with, or an empty database."
        )
    return bool(events)
