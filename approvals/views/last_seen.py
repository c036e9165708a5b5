"""The revision from which "What changed" runs for one reviewer."""

from django.http import HttpRequest

from approvals.intake.models import Revision
from approvals.review.approval_state import ApprovalState
from audit.content import Contents

_SESSION_KEY = "revisions_seen"
_MAX_REMEMBERED = 50


def record(request: HttpRequest, id: str, revision: int) -> int:
    """Notes that this revision was shown, and returns the one that was shown before it: the first, if none was."""
    seen: dict[str, list[int]] = request.session.get(_SESSION_KEY, {})
    before, last = seen.get(id, [1, 1])
    if last == revision:
        return before
    request.session[_SESSION_KEY] = dict([*seen.items()][-_MAX_REMEMBERED:]) | {id: [last, revision]}
    return last


def last_decided(state: ApprovalState, person: str, contents: Contents) -> int | None:
    """The last of the earlier revisions that this person signed a decision on."""
    proposal = state.proposal
    assessments = [decision.assessment for decision in state.decisions if decision.person == person]
    contents.fetch(assessments)
    fingerprints = [contents.json(each, of=proposal.id)["fingerprint"] for each in assessments]
    earlier = Revision.objects.filter(proposal=proposal, fingerprint__in=fingerprints, number__lt=proposal.revision)
    return max(earlier.values_list("number", flat=True), default=None)
