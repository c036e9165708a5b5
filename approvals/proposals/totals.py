"""Running totals: what was asked for by payee and by agent, and what is held of each budget."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from approvals.proposals.models import Proposal
from audit import sql
from audit.proof.statuses import ENDINGS, Status

ALWAYS = datetime(9999, 1, 1, tzinfo=UTC)  # a bucket that lies inside every window
_TELLING = {Status.REJECTED, Status.DENIED, Status.SUCCEEDED, Status.FAILED}


class Since(NamedTuple):
    key: str
    currency: str
    start: datetime


def to_payee(iban: str) -> str:
    return f"payee {iban}"


def by_agent(agent: str) -> str:
    return f"agent {agent}"


def allowed_to(agent: str, allowance: str) -> str:
    return f"allowed {agent} {allowance}"


def unseen_samples_of(agent: str) -> str:
    return f"unseen {agent}"


def requests_of(agent: str) -> str:
    return f"requests {agent}"


def work_of(agent: str, measure: str) -> str:
    return f"work {agent} {measure}"


def of_profile(profile: str, action: str, outcome: str) -> str:
    return f"{profile} {action} {outcome}"


def of_profiles(profiles: list[str]) -> list[tuple[str, str, str, int]]:
    """Profile, action, outcome and count, of all that was ever counted for these."""
    found = sql.rows(
        "SELECT key, amount FROM json_array_elements_text(%s) profile, LATERAL (SELECT * FROM proposals_total"
        ' WHERE key > profile COLLATE "C" AND key < (profile || \'!\') COLLATE "C" OFFSET 0) t',
        sql.as_json(profiles),
    )
    split = ((key.split(" "), int(amount)) for key, amount in found)
    return [(profile, action, outcome, amount) for (profile, action, outcome), amount in split]


def funds_of(holder: str) -> str:
    return f"funds {holder}"


def minute_of(moment: datetime) -> datetime:
    return moment.replace(second=0, microsecond=0)


def day_of(moment: datetime) -> datetime:
    return moment.astimezone(UTC).replace(hour=0, minute=0, second=0, microsecond=0)


def holders_of(proposal: Proposal) -> list[str]:
    """Those whose budgets a proposal draws on."""
    return [holder for holder in (proposal.proposer, proposal.account) if holder]


def _shares(proposal: Proposal) -> Iterator[tuple[str, str, datetime, int]]:
    """What a proposal adds to the totals as it now stands: key, currency, bucket, amount."""
    if proposal.is_drill:
        return
    if proposal.profile:
        outcomes = [
            "proposed",
            *["approved"] * bool(proposal.funded_at and proposal.status not in ENDINGS),
            *{proposal.status} & _TELLING,
        ]
        yield from ((of_profile(proposal.profile, proposal.action, name), "", ALWAYS, 1) for name in outcomes)
    if proposal.sampled and proposal.status in (Status.WITHDRAWN, Status.EXPIRED):
        yield unseen_samples_of(proposal.proposer), "", minute_of(proposal.changed_at), 1
    if proposal.status in ENDINGS or (proposal.status == Status.FAILED and not proposal.self_reported):
        return
    # What is unsent counts however old it is; or else parts could be saved up for days, and then paid together.
    bucket = minute_of(proposal.sent_at) if proposal.sent_at else ALWAYS
    if proposal.allowance:
        yield allowed_to(proposal.proposer, proposal.allowance), proposal.currency, bucket, proposal.amount or 1
    if proposal.amount:
        yield to_payee(proposal.iban), proposal.currency, bucket, proposal.amount
        yield by_agent(proposal.proposer), proposal.currency, bucket, proposal.amount
        if proposal.funded_at:
            for holder in holders_of(proposal):
                yield funds_of(holder), proposal.currency, day_of(proposal.funded_at), proposal.amount


class Totals:
    """The totals as one transaction sees them: what is stored, and its own changes."""

    def __init__(self) -> None:
        self._stored: dict[Since, int] = {}
        self._changes: defaultdict[tuple[str, str], Counter[datetime]] = defaultdict(Counter)

    def count(self, proposal: Proposal, sign: int) -> None:
        for key, currency, bucket, amount in _shares(proposal):
            self.add(key, currency, bucket, sign * amount)

    def add(self, key: str, currency: str, bucket: datetime, amount: int) -> None:
        self._changes[key, currency][bucket] += amount

    def fetch(self, sums: Iterable[Since]) -> None:
        """Reads many sums with one query. Whoever decides on a sum locks its key beforehand."""
        if wanted := list(set(sums) - self._stored.keys()):
            found = sql.rows(
                "SELECT (SELECT coalesce(sum(amount), 0) FROM proposals_total t"
                " WHERE t.key = s.key AND t.currency = s.currency AND t.bucket >= s.start)"
                ' FROM json_to_recordset(%s) AS s(key text COLLATE "C", currency text COLLATE "C", start timestamptz)',
                sql.as_json([since._asdict() for since in wanted]),
            )
            self._stored.update((since, int(amount)) for since, (amount,) in zip(wanted, found, strict=True))

    def sum(self, since: Since) -> int:
        self.fetch([since])
        changes = self._changes.get((since.key, since.currency), Counter())
        return self._stored[since] + sum(amount for bucket, amount in changes.items() if bucket >= since.start)

    def save(self) -> None:
        # Sorted, so that two transactions never lock the same rows in opposite orders.
        changes = [
            {"key": key, "currency": currency, "bucket": bucket, "amount": str(amount)}
            for (key, currency), buckets in sorted(self._changes.items())
            for bucket, amount in sorted(buckets.items())
            if amount
        ]
        if changes:
            sql.rows(
                "INSERT INTO proposals_total AS t SELECT * FROM json_populate_recordset(NULL::proposals_total, %s)"
                " ON CONFLICT (key, currency, bucket) DO UPDATE SET amount = t.amount + excluded.amount",
                sql.as_json(changes),
            )
