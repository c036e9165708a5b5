"""Running totals: what was asked for by payee and by agent, and what is held of each budget."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime, time, timedelta
from functools import cached_property
from typing import NamedTuple
from zoneinfo import ZoneInfo

from approvals.identity import time_zone
from approvals.proposals import money_moved, queries, total_seals
from approvals.proposals.models import Proposal
from approvals.proposals.total_seals import Part, StoredTotal
from audit import alarms
from audit.proof.statuses import ENDINGS, Status

LONG_AGO = datetime(1970, 1, 1, tzinfo=UTC)
ALWAYS = datetime(9999, 1, 1, tzinfo=UTC)  # a bucket that lies inside every window that has no end
_NO_END = ALWAYS + timedelta(days=1)
_PROFILE_OUTCOMES = {Status.REJECTED, Status.DENIED, Status.SUCCEEDED, Status.FAILED}

# The kinds of key that follow from proposals alone
OF_PROPOSALS = ("payee", "agent", "allowed", "scheduled", "dated", "funds", "open", "permitted")
# The kinds of key that are sealed, and how long their rows are kept. A profile's counts decide nothing, and stay.
KEPT = dict.fromkeys([*OF_PROPOSALS, "unseen", "work"], timedelta(hours=25)) | {
    "scheduled": timedelta(days=100),  # longer than a payment can wait after its pay date
    "dated": timedelta(days=100),
    "funds": timedelta(days=400),
    "permitted": timedelta(days=400),  # longer than a permission can last
    "requests": timedelta(minutes=10),
}


class Window(NamedTuple):
    key: str
    currency: str
    start: datetime
    end: datetime = _NO_END  # the first moment after it


def kind_of(key: str) -> str:
    return key.partition(" ")[0]


def payee_key(account: str) -> str:
    return f"payee {account}"


def agent_key(agent: str) -> str:
    return f"agent {agent}"


def allowance_key(agent: str, allowance: str) -> str:
    return f"allowed {agent} {allowance}"


def permission_key(permission: str) -> str:
    """Its uses are in the empty currency."""
    return f"permitted {permission}"


def scheduled_key(key: str) -> str:
    """Where a payee's, agent's or allowance's total keeps unsent payments that have a pay date, by that date."""
    return f"scheduled {key}"


def dated_key(key: str) -> str:
    """The same, but they stay when they are sent."""
    return f"dated {key}"


def keys_naming(account: str) -> list[str]:
    key = payee_key(account)
    return [key, scheduled_key(key), dated_key(key)]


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


def bucket_of(day: date) -> datetime:
    """Budgets are summed by the company's day. The bucket only names that day, and is not when it begins."""
    return datetime.combine(day, time(), UTC)


def budget_holders(proposal: Proposal) -> list[str]:
    """Those whose budgets a proposal draws on."""
    return [holder for holder in (proposal.proposer, proposal.account) if holder]


def _contributions(proposal: Proposal, zone: ZoneInfo) -> Iterator[tuple[str, str, datetime, int]]:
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
    if proposal.permission and proposal.status not in ENDINGS:  # once sent it stays spent, whatever the outcome
        key, day = permission_key(proposal.permission), bucket_of(proposal.revised_at.date())
        yield key, "", day, 1
        if proposal.amount:
            yield key, proposal.currency, day, proposal.amount
    if money_moved.is_possible(proposal):
        yield from _to_24h_totals(proposal)
        if proposal.amount and proposal.funded_at:
            day = bucket_of(time_zone.day_of(proposal.paid_at(), zone))
            for holder in budget_holders(proposal):
                yield budget_key(holder), proposal.currency, day, proposal.amount


def _to_24h_totals(proposal: Proposal) -> Iterator[tuple[str, str, datetime, int]]:
    keys = [agent_key(proposal.proposer)] if proposal.amount else []
    if proposal.amount and proposal.iban:
        keys.append(payee_key(proposal.iban))
    if proposal.allowance:
        keys.append(allowance_key(proposal.proposer, proposal.allowance))
    currency, amount = proposal.currency, proposal.amount or 1
    for key in keys:
        if proposal.sent_at:
            yield key, currency, minute_of(proposal.sent_at), amount
        elif proposal.is_dated:
            yield scheduled_key(key), currency, proposal.due_at, amount
        else:
            # It counts however old it is; or else parts could be saved up for days, and then paid together.
            yield key, currency, ALWAYS, amount
        if proposal.is_dated:
            yield dated_key(key), currency, proposal.due_at, amount


class Totals:
    """The totals as one transaction sees them: what is stored, and its own changes."""

    def __init__(self, zone: ZoneInfo | None = None) -> None:
        if zone:
            self.zone = zone
        self._stored: dict[str, StoredTotal] = {}
        self._sums: dict[Window, Counter[str]] = {}
        self._changes: defaultdict[str, Counter[tuple[str, int]]] = defaultdict(Counter)

    @cached_property
    def zone(self) -> ZoneInfo:
        """The company's, unless one was given."""
        return time_zone.current()

    def count(self, proposal: Proposal, sign: int) -> None:
        for key, currency, bucket, amount in _contributions(proposal, self.zone):
            self.add(key, currency, bucket, sign * amount)

    def change_zone(self, zone: ZoneInfo, counted: Iterable[Proposal]) -> None:
        """Moves each payment to its day in the new zone. Unlike a rebuild, it leaves a broken seal broken."""
        for proposal in counted:
            self.count(proposal, -1)
            for key, currency, bucket, amount in _contributions(proposal, zone):
                self.add(key, currency, bucket, amount)
        self.zone = zone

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
        if window not in self._sums:
            self._sums[window] = _sum_within(window, self._stored[window.key].parts)
        sums = _sum_within(window, self._changes_to(window.key))
        sums.update(self._sums[window])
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


def _sum_within(window: Window, parts: Iterable[Part]) -> Counter[str]:
    start, end = window.start.timestamp(), window.end.timestamp()
    sums: Counter[str] = Counter()
    for currency, bucket, amount in parts:
        if start <= bucket < end:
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
