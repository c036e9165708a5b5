"""Notes who is to be told what, from the log and from the clock. Nothing here touches the network."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from django.db import transaction
from django.utils import timezone

from approvals.identity import directory
from approvals.notifications import absences, recipients
from approvals.notifications.config import Settings
from approvals.notifications.models import Cursor, Notice, Reason, Watch
from approvals.proposals import expiry
from approvals.proposals.models import Proposal
from approvals.review import approval_state
from approvals.review.approval_state import ApprovalState
from audit import sql
from audit.content import Contents
from audit.proof import kinds
from audit.proof.statuses import FINAL, Status
from audit.seals import intact

_BATCH = 2000
_NEWS_FOR = timedelta(days=1)  # so that switching notifications on does not report the whole past
_KEPT_FOR = timedelta(days=100)  # longer than any proposal lives
_OUTCOMES = (FINAL | {Status.INDETERMINATE, Status.UNFUNDED}) - {Status.INFORMATION}

# Leaves are numbered after their commit and without gaps, so a cursor over them misses nothing.
_ENTRIES = """
    SELECT l.index, e.kind, e.subject, e.actor, e.time FROM audit_leaf l JOIN audit_entry e ON e.id = l.entry_id
    WHERE l.index >= %s AND l.index < %s ORDER BY l.index
"""


def load(ids: Iterable[str]) -> dict[str, ApprovalState]:
    contents = Contents()
    proposals = intact(sql.select(Proposal, "WHERE id = ANY(%s)", list(ids)))
    contents.fetch(proposal.assessment for proposal in proposals)
    return approval_state.load(
        [each for each in proposals if each.assessment in contents.found], directory.current(), contents
    )


class _Round:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.now = settings, timezone.now()
        self._away = absences.at(self.now)
        self._notices: list[Notice] = []
        self._watches: dict[str, Watch] = {}

    def tell(self, each: ApprovalState, reason: Reason, about: str, *, but: str = "") -> None:
        self._notices += [
            Notice(recipient=recipient, proposal=each.proposal.id, reason=reason, about=about, noted_at=self.now)
            for recipient in recipients.for_reason(self.settings, each, reason, self.now) - {but}
        ]

    def is_open(self, each: ApprovalState) -> bool:
        return expiry.status_at(each.proposal, self.now) == Status.PROPOSAL

    def watch(self, each: ApprovalState, *, reminds: bool = False) -> None:
        """Escalates when time is short, or too few who could sign are here. Then sets the next look."""
        proposal = each.proposal
        end = proposal.expires_at or self.now
        escalate_at = end - min(self.settings.escalate_before, (end - proposal.revised_at) / 2)
        here = [person for person in recipients.able_to_sign(each, self.now) if person.id not in self._away]
        needed = max((1 if rest.ordered else len(rest.seats) for rest in each.missing), default=0)
        due_at = self.now + self.settings.remind_every
        if self.now >= escalate_at:
            self.tell(each, Reason.ESCALATION, proposal.assessment)
        else:
            due_at = min(due_at, escalate_at)
            if len(here) < needed:
                self.tell(each, Reason.ESCALATION, f"{proposal.assessment} too few")
            if reminds:
                self.tell(each, Reason.REMINDER, self.now.isoformat())
        self._watches[proposal.id] = Watch(proposal=proposal.id, due_at=due_at)

    def save(self) -> None:
        Notice.objects.bulk_create(self._notices, ignore_conflicts=True)
        Watch.objects.bulk_create(
            self._watches.values(), update_conflicts=True, unique_fields=["proposal"], update_fields=["due_at"]
        )


def from_log(settings: Settings) -> None:
    while _read_some(settings):
        pass


@transaction.atomic
def _read_some(settings: Settings) -> bool:
    cursor = _hold_cursor()
    if not (entries := sql.rows(_ENTRIES, cursor.position, cursor.position + _BATCH)):
        return False
    round = _Round(settings)
    news = [
        (kind, subject, actor, time)
        for _, name, subject, actor, time in entries
        if (kind := kinds.KINDS[name]) in (kinds.APPROVED, kinds.ABSTAINED)
        or kind.status == Status.PROPOSAL
        or (kind.status in _OUTCOMES and time > round.now - _NEWS_FOR)
    ]
    standings = load({subject for _, subject, _, _ in news})
    for kind, subject, actor, time in news:
        if not (each := standings.get(subject)):
            continue
        proposal = each.proposal
        if kind.status in _OUTCOMES:
            if kind.status == proposal.status and not proposal.is_drill:
                round.tell(each, Reason.OUTCOME, proposal.status, but=actor)
        elif round.is_open(each):
            if kind == kinds.ABSTAINED:
                round.tell(each, Reason.ABSTENTION, f"{proposal.assessment} {actor}")
            else:
                round.tell(each, Reason.WAITING, time.isoformat() if kind == kinds.REOPENED else proposal.assessment)
            round.watch(each)
    round.save()
    cursor.position = entries[-1][0] + 1
    cursor.save()
    return len(entries) == _BATCH


@transaction.atomic
def from_clock(settings: Settings) -> None:
    _hold_cursor()
    due = Watch.objects.filter(due_at__lte=timezone.now()).order_by("due_at").values_list("proposal", flat=True)
    if ids := list(due[:_BATCH]):
        round = _Round(settings)
        Watch.objects.filter(proposal__in=ids).delete()
        for each in filter(round.is_open, load(ids).values()):
            round.watch(each, reminds=True)
        round.save()


def _hold_cursor() -> Cursor:
    """Makes workers take turns."""
    sql.lock("notifications")
    return next(iter(sql.select(Cursor, "")), None) or Cursor()


def delete_old() -> None:
    sql.rows("DELETE FROM notifications_notice WHERE noted_at < %s", timezone.now() - _KEPT_FOR)


def is_still_relevant(notice: Notice, each: ApprovalState | None, settings: Settings, now: datetime) -> bool:
    """Nobody is asked to look at what was decided while the message was being gathered."""
    if not each:
        return False
    if notice.reason == Reason.OUTCOME:
        return notice.about == each.proposal.status
    is_open = expiry.status_at(each.proposal, now) == Status.PROPOSAL
    return is_open and notice.recipient in recipients.for_reason(settings, each, Reason(notice.reason), now)
