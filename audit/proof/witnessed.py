"""Checks the cosigned checkpoints that a bundle or an export carries."""

from base64 import b64decode
from collections.abc import Collection, Iterable
from datetime import datetime, timedelta
from typing import NamedTuple

from audit.proof import canonical, kinds, notes
from audit.proof.canonical import JSON
from audit.proof.content_reader import VerificationError
from audit.proof.cosignatures import WitnessKey
from audit.proof.notes import Checkpoint, InvalidNote

CLOCK_SKEW = timedelta(minutes=5)  # between the console and a witness


class Sighting(NamedTuple):
    """A witness had seen the first `size` entries of this log by that time."""

    witness: WitnessKey
    size: int
    time: datetime


def must_be_seen(entry: JSON, proposal: str) -> bool:
    """Fetching a bundle is itself logged, and an agent can earn a refusal at any time."""
    kind: str = entry["kind"]
    return entry["subject"] == proposal and kind != kinds.EXPORTED.name and not kind.startswith("refusal.")


def verify(items: Iterable[JSON], checkpoint: Checkpoint, witnesses: Collection[WitnessKey]) -> list[Sighting]:
    """Each item has to be a beginning of this log. Each of these witnesses has to have cosigned one."""
    sightings = []
    for item in items:
        if item.keys() != {"checkpoint", "proof"}:
            raise VerificationError("A witnessed checkpoint has a key that this verifier does not know.")
        try:
            seen = Checkpoint.parse(notes.split(item["checkpoint"])[0])
            cosignatures = {witness: witness.cosignature_on(item["checkpoint"]) for witness in witnesses}
        except InvalidNote as error:
            raise VerificationError(f"A witnessed checkpoint does not hold. {error}") from None
        proof = [b64decode(node, validate=True) for node in item["proof"]]
        if not checkpoint.extends(seen, proof):
            raise VerificationError("Its log does not extend a checkpoint that a witness was shown: it has forked.")
        sightings += [Sighting(witness, seen.size, found.time) for witness, found in cosignatures.items() if found]
    require_seen(sightings, witnesses, 0, "this log")
    return sorted(sightings, key=lambda each: (each.witness.name, each.size, each.time))


def require_seen(sightings: Collection[Sighting], witnesses: Iterable[WitnessKey], index: int, what: str) -> None:
    for witness in witnesses:
        if not any(each.witness == witness and each.size > index for each in sightings):
            raise VerificationError(
                f"It holds no cosignature by the witness {witness.label} over {what}. "
                "If the witness has yet to catch up, fetch the file again later."
            )


def check_time(sightings: Iterable[Sighting], index: int, entry: JSON) -> None:
    for witness, size, time in sightings:
        if index < size and datetime.fromisoformat(entry["time"]) - CLOCK_SKEW > time:
            raise VerificationError(
                f"It is dated {entry['time']}, but {witness.name} had seen it by {canonical.timestamp(time)}."
            )
