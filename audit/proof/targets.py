"""A document's target: who carries it out, and how."""

from audit.proof import kinds
from audit.proof.canonical import JSON

EXECUTE = "execute"
GATE = "gate"
CONSOLE = "console"  # the executor of changes to the console itself
PERMISSION = "permission.request"  # the one action of an agent that the console carries out itself
SEPA = "sepa"  # the executor that writes files for the bank

FURTHER_ATTEMPTS = frozenset({kinds.SENT_AGAIN.name, kinds.MOVED_TO_FILE.name})


def mismatch(target: JSON, kind: str, body: JSON | None) -> str | None:
    """How an entry that begins or repeats execution departs from the signed target, if it does."""
    if kind == kinds.SENT_BEFORE_RESTORE.name:  # which says only that it went out, in either mode
        return None
    mode = GATE if kind == kinds.CLAIMED.name else EXECUTE
    if target["mode"] != mode:
        return f"It was carried out in {mode} mode, but what was signed says {target['mode']} mode."
    own = {kinds.APPLYING.name: CONSOLE, kinds.PUT_IN_FILE.name: SEPA, kinds.MOVED_TO_FILE.name: SEPA}.get(kind)
    executor = own or (body or {}).get("executor", target["executor"])
    if executor != target["executor"] or (executor == CONSOLE and not own):
        return f"It was sent through the executor {executor}, but what was signed names {target['executor']}."
    return None
