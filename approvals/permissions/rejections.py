"""Which proposals repeat one that a person rejected. No permission covers those."""

from collections.abc import Collection

from approvals.permissions import queries
from approvals.proposals.models import Proposal
from approvals.review import repeats
from audit.content import Contents

_MAX_COMPARED = 20  # rejected calls with one summary. Past that, any call with this summary counts as a repeat


def repeated(proposals: Collection[Proposal], contents: Contents) -> set[str]:
    """Their documents are in `contents`. A rejection of any agent's proposal counts."""
    rejected: dict[str, list[Proposal]] = {}
    for each in queries.rejected_with_key(set(map(repeats.key_of, proposals)), _MAX_COMPARED + 1):
        rejected.setdefault(repeats.key_of(each), []).append(each)
    found = set()
    for proposal in proposals:
        alike = rejected.get(repeats.key_of(proposal), [])
        if len(alike) > _MAX_COMPARED or any(_may_be_same(proposal, other, contents) for other in alike):
            found.add(proposal.id)
    return found


def _may_be_same(proposal: Proposal, other: Proposal, contents: Contents) -> bool:
    contents.fetch([other.fingerprint])
    is_readable = other.is_intact() and {proposal.fingerprint, other.fingerprint} <= contents.found.keys()
    return not is_readable or repeats.is_same(proposal, other, contents)
