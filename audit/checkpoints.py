"""Signs the log. The newest checkpoint is kept outside the database, where a restore cannot undo it."""

import fcntl
import os
from pathlib import Path

from django.conf import settings

from audit import alarms, keys, log, sql, tree
from audit.proof import merkle
from audit.proof.notes import Checkpoint


def newest() -> str | None:
    try:
        return _path().read_text(encoding="utf-8")
    except FileNotFoundError:
        return None


def advance() -> str:
    """Brings what has been committed under a checkpoint, and returns that checkpoint."""
    with _path().with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        note = newest()
        signer = keys.log_signer()
        signed = Checkpoint.open(note, signer.verifier_key) if note else None
        with log.Transaction():
            sql.lock("sequencer")
            edge = tree.frontier(tree.size())
            if signed:
                _check_extends(edge, signed)
            tree.grow(edge)
        # Signed after the commit: a checkpoint must never cover leaves that a crash could take back.
        if not note or not signed or edge.size > signed.size:
            note = signer.sign(str(Checkpoint(settings.LOG_ORIGIN, edge.size, edge.root())))
            _store(note)
        return note


def _check_extends(edge: merkle.Frontier, signed: Checkpoint) -> None:
    if signed.size > edge.size:
        raise alarms.Tampered(tree.SUBJECT, f"the log is shorter than its checkpoint at {signed.size} entries")
    proof = tree.hashes_of(merkle.consistency_spans(signed.size, edge.size))
    if signed.size and not merkle.extends(edge.root(), edge.size, signed.root, signed.size, proof):
        raise alarms.Tampered(tree.SUBJECT, f"the log differs from its checkpoint at {signed.size} entries")


def _store(note: str) -> None:
    draft = _path().with_suffix(".new")
    with draft.open("w", encoding="utf-8") as file:
        file.write(note)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(_path())
    folder = os.open(_path().parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def _path() -> Path:
    return Path(settings.DATA_DIR) / "checkpoint"
