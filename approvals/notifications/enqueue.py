"""Writes a notice for each thing that someone is to be told, from the log and from the clock. It sends nothing."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from approvals.identity import directory
from approvals.notifications import absences, queries, recipients
from approvals.notifications.config import Settings
from approvals.notifications.models import Cursor, Notice, Reason, Watch
from approvals.proposals import expiry
from approvals.proposals.models import GATE, Proposal
from approvals.review import approval_state
from approvals.review.approval_state import ApprovalState
from audit import sql
from audit.content import Contents
from audit.proof import canonical, kinds
from audit.proof.statuses import FINAL, Status
from audit.seals import intact

_BATCH_SIZE = 2000
_MAX_OUTCOME_AGE = timedelta(days=1)  # so that switching notifications on does not report the whole past
_KEPT_FOR = timedelta(days=100)  # longer than any proposal lives
_OUTCOMES = (FINAL | {Status.INDETERMINATE, Status.UNFUNDED}) - {Status.INFORMATION}


def load_states(ids: Iterable[str]) -> dict[str, ApprovalState]:
    contents = Contents()
    proposals = intact(Proposal.objects.filter(id__in=list(ids)))
    contents.fetch(proposal.assessment for proposal in proposals)
    return approval_state.load(
        [each for each in proposals if each.assessment in contents.found], directory.current(), contents
    )


class _NoticeBatch:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.now = settings, timezone.now()
        self._away = absences.at(self.now)
        self._notices: list[Notice] = []
        self._watches: dict[str, Watch] = {}

    def add(self, state: ApprovalState, reason: Reason, about: str, *, excluding: str = "") -> None:
        fields = {"proposal": state.proposal.id, "reason": reason, "about": about, "noted_at": self.now}
        self._notices += [
            Notice(recipient=recipient, urgent=self._is_urgent(state.proposal, reason), **fields)
            for recipient in recipients.for_reason(self.settings, state, reason, self.now) - {excluding}
        ]

    def _is_urgent(self, proposal: Proposal, reason: Reason) -> bool:
        """In gate mode the agent stands still until someone decides, and a hook gives up within a minute."""
        expires_soon = bool(proposal.expires_at and proposal.expires_at - self.now <= self.settings.urgent_within)
        if reason == Reason.WAITING:
            return expires_soon or proposal.mode == GATE
        return reason == Reason.ESCALATION and expires_soon

    def is_open(self, state: ApprovalState) -> bool:
        return expiry.status_at(state.proposal, self.now) == Status.PROPOSAL and not state.is_unsigned_offer

    def watch(self, state: ApprovalState, *, reminds: bool = False, remind_at: datetime | None = None) -> None:
        """Escalates when time is short, or too few who could sign are here. Then sets the next look."""
        proposal = state.proposal
        end = proposal.expires_at or self.now
        escalate_at = end - min(self.settings.escalate_before, (end - proposal.revised_at) / 2)
        here = [person for person in recipients.able_to_sign(state, self.now) if person.id not in self._away]
        needed = max((1 if rest.ordered else len(rest.seats) for rest in state.missing), default=0)
        due_at = remind_at or self.now + self.settings.remind_every
        if self.now >= escalate_at:
            self.add(state, Reason.ESCALATION, proposal.assessment)
        else:
            due_at = min(due_at, escalate_at)
            if len(here) < needed:
                self.add(state, Reason.ESCALATION, f"{proposal.assessment} too few")
            if reminds:
                self.add(state, Reason.REMINDER, self.now.isoformat())
        self._watches[proposal.id] = Watch(proposal=proposal.id, due_at=due_at)

    def save(self) -> None:
        Notice.objects.bulk_create(self._notices, ignore_conflicts=True)
        Watch.objects.bulk_create(
            self._watches.values(), update_conflicts=True, unique_fields=["proposal"], update_fields=["due_at"]
        )


def from_log(settings: Settings) -> None:
    while _read_batch(settings):
        pass


@transaction.atomic
def _read_batch(settings: Settings) -> bool:
    cursor = _lock_cursor()
    if not (entries := queries.log_entries(cursor.position, cursor.position + _BATCH_SIZE)):
        return False
    batch = _NoticeBatch(settings)
    news = [
        (index, kind, subject, actor, time)
        for index, name, subject, actor, time in entries
        if (kind := kinds.KINDS[name]) in (kinds.APPROVED, kinds.ABSTAINED, kinds.NOTE_WRITTEN)
        or kind.status == Status.PROPOSAL
        or (kind.status in _OUTCOMES and time > batch.now - _MAX_OUTCOME_AGE)
    ]
    states = load_states({subject for _, _, subject, _, _ in news})
    for index, kind, subject, actor, time in news:
        if not (state := states.get(subject)):
            continue
        proposal = state.proposal
        if kind.status in _OUTCOMES:
            is_routine = proposal.status == Status.INDETERMINATE and proposal.self_reported
            if kind.status == proposal.status and not proposal.is_drill and not is_routine:
                batch.add(state, Reason.OUTCOME, proposal.status, excluding=actor)
        elif kind == kinds.NOTE_WRITTEN:
            if batch.is_open(state):
                batch.add(state, Reason.NOTE, str(index), excluding=actor)
        elif batch.is_open(state):
            if kind == kinds.ABSTAINED:
                batch.add(state, Reason.ABSTENTION, f"{proposal.assessment} {actor}")
            else:
                batch.add(state, Reason.WAITING, time.isoformat() if kind == kinds.REOPENED else proposal.assessment)
            batch.watch(state)
    batch.save()
    cursor.position = entries[-1][0] + 1
    cursor.save()
    return len(entries) == _BATCH_SIZE


@transaction.atomic
def from_clock(settings: Settings) -> None:
    now = timezone.now()
    _recount_if_reviewers_changed(_lock_cursor(), now)
    watches = Watch.objects.filter(Q(due_at__lte=now) | Q(recount=True)).order_by("due_at")
    if due := dict(watches.values_list("proposal", "due_at")[:_BATCH_SIZE]):
        batch = _NoticeBatch(settings)
        Watch.objects.filter(proposal__in=due).delete()
        for state in filter(batch.is_open, load_states(due).values()):
            if (due_at := due[state.proposal.id]) <= now:
                batch.watch(state, reminds=True)
            else:
                batch.watch(state, remind_at=due_at)
                if state.directory.stand_ins:  # news to them alone, as nobody is told the same thing twice
                    batch.add(state, Reason.WAITING, state.proposal.assessment)
        batch.save()


def _recount_if_reviewers_changed(cursor: Cursor, now: datetime) -> None:
    """An absence that begins, or a role or passkey that is revoked, may leave too few for what already waits."""
    away = absences.at(now)
    people = directory.current().people.values()
    here = {person.id: sorted(person.seats) for person in people if person.passkeys and person.id not in away}
    if (digest := canonical.digest(canonical.dumps(here))) != cursor.reviewers:
        Watch.objects.filter(recount=False).update(recount=True)
        cursor.reviewers = digest
        cursor.save()


def _lock_cursor() -> Cursor:
    """Only one worker at a time writes notices."""
    sql.lock("notifications")
    return Cursor.objects.first() or Cursor()


def delete_old() -> None:
    Notice.objects.filter(noted_at__lt=timezone.now() - _KEPT_FOR).delete()


def is_still_relevant(notice: Notice, state: ApprovalState | None, settings: Settings, now: datetime) -> bool:
    """Nobody is asked to look at what was decided while the message was being gathered."""
    if not state:
        return False
    if notice.reason == Reason.OUTCOME:
        return notice.about == state.proposal.status
    is_open = expiry.status_at(state.proposal, now) == Status.PROPOSAL
    return is_open and notice.recipient in recipients.for_reason(settings, state, Reason(notice.reason), now)
