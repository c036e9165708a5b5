"""How the same call or payment ended, if it was proposed before."""

from collections.abc import Collection

from approvals.proposals.models import Proposal
from approvals.review import inbox, queries
from audit.content import Contents
from audit.proof import canonical
from audit.proof.statuses import Status
from audit.seals import intact

ENDINGS = (Status.REJECTED, Status.SUCCEEDED, Status.FAILED, Status.WITHDRAWN, Status.EXPIRED)

_MAX_OF_EACH_ENDING = 5
_ENVELOPE_BYTES = 10_000  # by which two documents with the same parameters can differ in length


def find(
    proposals: Collection[Proposal], contents: Contents, endings: Collection[Status] = ENDINGS
) -> dict[str, list[Proposal]]:
    """Newest first, for each unsent proposal whose document is in `contents`. Those of any agent count."""
    unsent = [each for each in proposals if each.is_unsent and not each.changes_console]
    readable = [each for each in unsent if each.fingerprint in contents.found]
    if not readable:
        return {}
    ended = intact(queries.ended_with_key({key_of(each) for each in readable}, endings, _MAX_OF_EACH_ENDING))
    longest = max(len(contents.found[each.fingerprint]) for each in readable)
    calls = inbox.with_documents_up_to(longest + _ENVELOPE_BYTES, [each for each in ended if not each.twin_key])
    contents.fetch(each.fingerprint for each in calls)
    return {each.id: [other for other in ended if is_same(each, other, contents)] for each in readable}


def key_of(proposal: Proposal) -> str:
    return proposal.twin_key or proposal.summary


def is_same(one: Proposal, other: Proposal, contents: Contents) -> bool:
    """Payments are the same if they are duplicates. A summary is cut short, so calls are compared in full."""
    if key_of(one) != key_of(other):
        return False
    if one.twin_key:
        return True
    if one.action != other.action or other.fingerprint not in contents.found:
        return False
    first, second = (contents.json(each.fingerprint, of=each.id)["parameters"] for each in (one, other))
    return canonical.dumps(first) == canonical.dumps(second)
