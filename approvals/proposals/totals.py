"""Running totals: what was asked for by payee and by agent, and what is held of each budget."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from approvals.proposals import money_moved, queries, total_seals
from approvals.proposals.models import Proposal
from approvals.proposals.total_seals import Part, StoredTotal
from audit import alarms
from audit.proof.statuses import ENDINGS, Status

ALWAYS = datetime(9999, 1, 1, tzinfo=UTC)  # a bucket that lies inside every window
_PROFILE_OUTCOMES = {Status.REJECTED, Status.DENIED, Status.SUCCEEDED, Status.FAILED}

OF_PROPOSALS = ("payee", "agent", "allowed", "funds", "open")  # the kinds of key that follow from proposals alone
# The kinds of key that are sealed, and how long their rows are kept. A profile's counts decide nothing, and stay.
KEPT = dict.fromkeys([*OF_PROPOSALS, "unseen", "work"], timedelta(hours=25)) | {
    "funds": timedelta(days=400),
    "requests": timedelta(minutes=10),
}


class Window(NamedTuple):
    key: str
    currency: str
    start: datetime


def kind_of(key: str) -> str:
    return key.partition(" ")[0]


def payee_key(account: str) -> str:
    return f"payee {account}"


def agent_key(agent: str) -> str:
    return f"agent {agent}"


def allowance_key(agent: str, allowance: str) -> str:
    return f"allowed {agent} {allowance}"


def unseen_samples_key(agent: str) -> str:
    return f"unseen {agent}"


def requests_key(agent: str) -> str:
    return f"requests {agent}"


def open_key(agent: str) -> str:
    return f"open {agent}"


def work_key(agent: str, measure: str) -> str:
    return f"work {agent} {measure}"


def profile_key(profile: str, action: str, outcome: str) -> str:
    return f"{profile} {action} {outcome}"


def profile_counts(profiles: list[str]) -> list[tuple[str, str, str, int]]:
    """Profile, action, outcome and count, of all that was ever counted for these."""
    counts = []
    for key, amount in queries.totals_with_first_word(profiles):
        profile, action, outcome = key.split(" ")
        counts.append((profile, action, outcome, int(amount)))
    return counts


def budget_key(holder: str) -> str:
    return f"funds {holder}"


def minute_of(moment: datetime) -> datetime:
    return moment.replace(second=0, microsecond=0)


def day_of(moment: datetime) -> datetime:
    return moment.astimezone(UTC).replace(hour=0, minute=0, second=0, microsecond=0)


def budget_holders(proposal: Proposal) -> list[str]:
    """Those whose budgets a proposal draws on."""
    return [holder for holder in (proposal.proposer, proposal.account) if holder]


def _contributions(proposal: Proposal) -> Iterator[tuple[str, str, datetime, int]]:
    """What a proposal adds to the totals as it now stands: key, currency, bucket, amount."""
    if proposal.is_drill:
        return
    if proposal.is_unsent:
        yield open_key(proposal.proposer), "", ALWAYS, 1
    if proposal.profile:
        outcomes = ["proposed"]
        if proposal.funded_at and proposal.status not in ENDINGS:
            outcomes.append("approved")
        if proposal.status in _PROFILE_OUTCOMES:
            outcomes.append(proposal.status)
        yield from ((profile_key(proposal.profile, proposal.action, name), "", ALWAYS, 1) for name in outcomes)
    if proposal.sampled and proposal.status in (Status.WITHDRAWN, Status.EXPIRED):
        yield unseen_samples_key(proposal.proposer), "", minute_of(proposal.changed_at), 1
    if not money_moved.is_possible(proposal):
        return
    # What is unsent counts however old it is; or else parts could be saved up for days, and then paid together.
    bucket = minute_of(proposal.sent_at) if proposal.sent_at else ALWAYS
    if proposal.allowance:
        yield allowance_key(proposal.proposer, proposal.allowance), proposal.currency, bucket, proposal.amount or 1
    if proposal.amount:
        yield payee_key(proposal.iban), proposal.currency, bucket, proposal.amount
        yield agent_key(proposal.proposer), proposal.currency, bucket, proposal.amount
        if proposal.funded_at:
            for holder in budget_holders(proposal):
                yield budget_key(holder), proposal.currency, day_of(proposal.funded_at), proposal.amount


class Totals:
    """The totals as one transaction sees them: what is stored, and its own changes."""

    def __init__(self) -> None:
        self._stored: dict[str, StoredTotal] = {}
        self._sums: dict[tuple[str, datetime], Counter[str]] = {}
        self._changes: defaultdict[str, Counter[tuple[str, int]]] = defaultdict(Counter)

    def count(self, proposal: Proposal, sign: int) -> None:
        for key, currency, bucket, amount in _contributions(proposal):
            self.add(key, currency, bucket, sign * amount)

    def add(self, key: str, currency: str, bucket: datetime, amount: int) -> None:
        self._changes[key][currency, int(bucket.timestamp())] += amount

    def fetch(self, windows: Iterable[Window]) -> None:
        """Reads many sums with one query. Whoever decides on a sum locks its key beforehand."""
        if missing := {window.key for window in windows} - self._stored.keys():
            self._stored.update((stored.key, stored) for stored in total_seals.read(missing))

    def is_sound(self, window: Window) -> bool:
        self.fetch([window])
        return self._stored[window.key].verify()

    def sum(self, window: Window) -> int:
        return self.by_currency(window)[window.currency]

    def by_currency(self, window: Window) -> Counter[str]:
        """The sum in its own currency, and in every other. Raises Tampered if SQL has changed any of them."""
        if not self.is_sound(window):
            raise alarms.Tampered(total_seals.SUBJECT + self._stored[window.key].name, total_seals.CHANGED)
        start = window.start.timestamp()
        if (window.key, window.start) not in self._sums:
            self._sums[window.key, window.start] = _sum_from(start, self._stored[window.key].parts)
        sums = _sum_from(start, self._changes_to(window.key))
        sums.update(self._sums[window.key, window.start])
        return sums

    def changes(self) -> dict[str, list[Part]]:
        return {key: parts for key in self._changes if (parts := self._changes_to(key))}

    def save(self) -> None:
        if changes := self.changes():
            unsealed = {key: changes.pop(key) for key in [*changes] if kind_of(key) not in KEPT}
            total_seals.add(changes, unsealed=unsealed)
        self._stored, self._sums = {}, {}
        self._changes.clear()

    def _changes_to(self, key: str) -> list[Part]:
        return [Part(*place, amount) for place, amount in self._changes.get(key, Counter()).items() if amount]


def _sum_from(start: float, parts: Iterable[Part]) -> Counter[str]:
    sums: Counter[str] = Counter()
    for currency, bucket, amount in parts:
        if bucket >= start:
            sums[currency] += amount
    return sums


def prune(stored: Iterable[StoredTotal], now: datetime) -> None:
    """Drops the rows of these totals that are empty, or that no window reaches any more."""
    dropped: dict[str, list[Part]] = {}
    for each in stored:
        if kept := KEPT.get(kind_of(each.key)):
            oldest = (now - kept).timestamp()
            if parts := [p._replace(amount=-p.amount) for p in each.parts if p.bucket < oldest or not p.amount]:
                dropped[each.key] = parts
    if dropped:
        total_seals.add(dropped, unsealed={})
        queries.delete_empty_totals({total_seals.name_of(key): key for key in dropped})
