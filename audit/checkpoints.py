"""Signs the log. The newest checkpoint is kept outside the database, where a restore cannot undo it."""

import os
from contextlib import AbstractContextManager

from django.conf import settings

from audit import alarms, keys, log, sql, state, tree
from audit.proof import merkle
from audit.proof.merkle import HASH_SIZE
from audit.proof.notes import Checkpoint, Signer

BEHIND = "the log is shorter than its checkpoint"
HAND_OVER = "hand-over-"  # and the id of the key that was retired
_FILE = "checkpoint"
_LEAVES = "leaves"  # the hash of every signed leaf, so that the tree outlives a restore


class LogBehindCheckpoint(alarms.Tampered):
    def __init__(self) -> None:
        super().__init__(tree.SUBJECT, BEHIND)


def newest() -> str | None:
    return state.load(_FILE)


def locked(*, seconds: float | None = None) -> AbstractContextManager[None]:
    return state.locked(_FILE, seconds=seconds)


def advance() -> str:
    """Brings what has been committed under a checkpoint, and returns that checkpoint."""
    with locked():
        note = newest()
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
            state.store(_FILE, note)
        return note


def hand_over(successor: Signer) -> None:
    """Has both keys sign the newest checkpoint, so that either can go on from it, and keeps a copy for good."""
    with locked():
        signer = keys.log_signer()
        text = signer.verifier_key.open(newest() or "")
        note = signer.sign(text) + successor.sign(text).removeprefix(f"{text}\n")
        state.store(f"{HAND_OVER}{signer.verifier_key.id.hex()}", note)
        state.store(_FILE, note)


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
        with state.path(_LEAVES).open("rb") as file:
            file.seek(lost.start * HASH_SIZE)
            tree.restore_leaves(edge, (file.read(HASH_SIZE) for _ in lost))
    if note := newest():
        _check_extends(edge, Checkpoint.open(note, keys.log_signer().verifier_key))
    return lost


def _saved_leaf_count() -> int:
    path = state.path(_LEAVES)
    return path.stat().st_size // HASH_SIZE if path.exists() else 0


def _save_leaves(size: int) -> None:
    with state.path(_LEAVES).open("ab") as file:
        file.truncate((start := _saved_leaf_count()) * HASH_SIZE)  # a crash may have left part of one
        for hashes in tree.leaf_hashes(start, size):
            file.write(hashes)
        file.flush()
        os.fsync(file.fileno())
