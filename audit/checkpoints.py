"""Signs the log. The newest checkpoint is kept outside the database, where a restore cannot undo it."""

from django.conf import settings

from audit import alarms, keys, log, marks, sql, tree
from audit.proof import merkle
from audit.proof.notes import Checkpoint

_FILE = "checkpoint"


def newest() -> str | None:
    return marks.load(_FILE)


def advance() -> str:
    """Brings what has been committed under a checkpoint, and returns that checkpoint."""
    with marks.locked(_FILE):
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
            marks.store(_FILE, note)
        return note


def _check_extends(edge: merkle.Frontier, signed: Checkpoint) -> None:
    if signed.size > edge.size:
        raise alarms.Tampered(tree.SUBJECT, f"the log is shorter than its checkpoint at {signed.size} entries")
    proof = tree.hashes_of(merkle.consistency_spans(signed.size, edge.size))
    if signed.size and not merkle.extends(edge.root(), edge.size, signed.root, signed.size, proof):
        raise alarms.Tampered(tree.SUBJECT, f"the log differs from its checkpoint at {signed.size} entries")
