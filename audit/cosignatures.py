"""Stores witnesses' cosignatures, and picks those that bound the time of some entries."""

from base64 import b64encode
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress

from django.utils import timezone

from audit import tree
from audit.models import CosignedCheckpoint, Witness
from audit.proof import merkle, notes
from audit.proof.canonical import JSON
from audit.proof.cosignatures import Cosignature, WitnessKey
from audit.proof.notes import Checkpoint, InvalidNote


def store(key: WitnessKey, note: str, cosignature: Cosignature) -> None:
    """`note` is the checkpoint as the log signed it."""
    size, now = Checkpoint.parse(notes.split(note)[0]).size, timezone.now()
    state = {"size": size, "cosigned_at": now, "tried_at": now, "problem": ""}
    witness, _ = Witness.objects.update_or_create(label=key.label, defaults=state)
    cosigned = CosignedCheckpoint(witness=witness, size=size, time=cosignature.time, note=note + cosignature.line)
    CosignedCheckpoint.objects.bulk_create([cosigned], ignore_conflicts=True)


def around(first: int, covering: Collection[int], checkpoint: Checkpoint) -> list[JSON]:
    """Of each witness: its last cosignature before the entry `first`, and its earliest over each of `covering`."""
    found = []
    for witness in Witness.objects.order_by("label"):
        own = CosignedCheckpoint.objects.filter(witness=witness, size__lte=checkpoint.size).order_by("size", "time")
        found.append(own.filter(size__lte=first).last())
        found += [own.filter(size__gt=index).first() for index in sorted(covering)]
    return list(_with_proofs(found, checkpoint))


def newest(checkpoint: Checkpoint) -> list[JSON]:
    return around(checkpoint.size, (), checkpoint)


def consistency_proof(old: int, new: int) -> list[bytes]:
    return tree.hashes_of(merkle.consistency_spans(old, new))


def _with_proofs(found: Iterable[CosignedCheckpoint | None], checkpoint: Checkpoint) -> Iterator[JSON]:
    """A row that does not fit the log is passed over, so that it cannot spoil the evidence."""
    for note, size in {each.note: each.size for each in found if each}.items():
        proof = consistency_proof(size, checkpoint.size)
        with suppress(InvalidNote):
            if checkpoint.extends(Checkpoint.parse(notes.split(note)[0]), proof):
                yield {"checkpoint": note, "proof": [b64encode(node).decode() for node in proof]}
