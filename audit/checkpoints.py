"""Signs the log. The newest checkpoint is kept outside the database, where a restore cannot undo it."""

from contextlib import AbstractContextManager, suppress
from itertools import batched, chain, islice

from django.conf import settings

from audit import alarms, keys, log, sql, state, stores, tree
from audit.proof import merkle
from audit.proof.merkle import HASH_SIZE
from audit.proof.notes import Checkpoint, Signer
from audit.stores.base import WriteConflict

BEHIND = "the log is shorter than its checkpoint"
HAND_OVER = "hand-over-"  # and the id of the key that was retired
FILE = "checkpoint"
LEAVES = "leaves"  # the hash of every signed leaf, so that the tree outlives a restore
_TRIES = 5


class LogBehindCheckpoint(alarms.Tampered):
    def __init__(self) -> None:
        super().__init__(tree.SUBJECT, BEHIND)


def newest() -> str | None:
    return stores.current().load(FILE)


def locked(*, seconds: float | None = None) -> AbstractContextManager[None]:
    return stores.current().locked(FILE, seconds=seconds)


def advance() -> str:
    """Brings what has been committed under a checkpoint, and returns that checkpoint."""
    for _ in range(_TRIES - 1):
        with suppress(WriteConflict):  # another machine signed meanwhile, so all is checked again from there
            return _advance()
    return _advance()


def _advance() -> str:
    with locked():
        note = previous = newest()
        signer = keys.log_signer()
        signed = Checkpoint.open(note, signer.verifier_key) if note else None
        with log.Transaction():
            sql.lock("sequencer")
            edge = tree.frontier(tree.size())
            if edge.size < _saved_leaf_count():
                raise LogBehindCheckpoint
            if signed:
                _check_extends(edge, signed)
            tree.append_pending(edge)
        # Signed after the commit: a checkpoint must never cover leaves that a crash could take back.
        if not note or not signed or edge.size > signed.size:
            note = signer.sign(str(Checkpoint(settings.LOG_ORIGIN, edge.size, edge.root())))
            _save_leaves(edge.size)
            stores.current().replace(FILE, note, previous=previous)
        return note


def hand_over(successor: Signer) -> None:
    """Has both keys sign the newest checkpoint, so that either can go on from it, and keeps a copy for good."""
    with locked():
        signer = keys.log_signer()
        text = signer.verifier_key.open((previous := newest()) or "")
        note = signer.sign(text) + successor.sign(text).removeprefix(f"{text}\n")
        state.write(state.path(f"{HAND_OVER}{signer.verifier_key.id.hex()}"), note)
        stores.current().replace(FILE, note, previous=previous)


def _check_extends(edge: merkle.Frontier, signed: Checkpoint) -> None:
    if signed.size > edge.size:
        raise LogBehindCheckpoint
    proof = tree.hashes_of(merkle.consistency_spans(signed.size, edge.size))
    if signed.size and not merkle.extends(edge.root(), edge.size, signed.root, signed.size, proof):
        raise alarms.Tampered(tree.SUBJECT, f"the log differs from its checkpoint at {signed.size} entries")


def is_behind() -> bool:
    """Whether the database has fewer entries than were signed."""
    return _saved_leaf_count() > tree.size()


def restore_leaves() -> range:
    """Puts back the leaves that a restore took away, and returns their places. Their entries stay lost."""
    sql.lock("sequencer")
    edge = tree.frontier(tree.size())
    lost = range(edge.size, max(edge.size, _saved_leaf_count()))
    if lost:
        saved = chain.from_iterable(stores.current().read(LEAVES, lost.start * HASH_SIZE))
        tree.restore_leaves(edge, map(bytes, islice(batched(saved, HASH_SIZE, strict=False), len(lost))))
    if note := newest():
        _check_extends(edge, Checkpoint.open(note, keys.log_signer().verifier_key))
    return lost


def _saved_leaf_count() -> int:
    return stores.current().size(LEAVES) // HASH_SIZE


def _save_leaves(size: int) -> None:
    offset = _saved_leaf_count() * HASH_SIZE
    for hashes in tree.leaf_hashes(offset // HASH_SIZE, size):
        stores.current().append_at(LEAVES, offset, hashes)
        offset += len(hashes)
