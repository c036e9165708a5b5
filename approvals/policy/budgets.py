"""Permitted is not funded: money is authorized only as far as budgets cover it."""

from collections.abc import Collection
from datetime import date, datetime, timedelta

from approvals.actions import accounts, money
from approvals.identity import authority, people, time_zone
from approvals.identity.authority import AuthorityTransaction
from approvals.identity.directory import Directory
from approvals.policy.models import Budget
from approvals.proposals import totals
from approvals.proposals.models import Proposal
from audit import sql
from audit.proof import kinds


def describe(currency: str, period: str, limit: int | None) -> str:
    if limit is None:
        return f"no limit in {currency or 'other currencies'}"
    return f"{money.display(limit, currency)} a {period}"


def holder_name(directory: Directory, holder: str) -> str:
    return directory.name_of(holder) if holder in directory.agents else accounts.display(holder)


def set_budget(
    tx: AuthorityTransaction, *, actor: str, holder: str, currency: str, period: str, limit: int | None
) -> None:
    terms = {"holder": holder, "currency": currency, "period": period}
    earlier = Budget.objects.filter(**terms).first()
    Budget(id=earlier.id if earlier else people.new_id("budget"), limit=limit, **terms).save()
    summary = describe(currency, period, limit)
    tx.record(kinds.BUDGET_SET, actor=actor, subject="budgets", summary=summary, limit=limit, **terms)


def remove(tx: AuthorityTransaction, budget: Budget, *, actor: str) -> None:
    terms = {"holder": budget.holder, "currency": budget.currency, "period": budget.period}
    summary = describe(budget.currency, budget.period, budget.limit)
    budget.delete()
    tx.record(kinds.BUDGET_REMOVED, actor=actor, subject="budgets", summary=summary, **terms)


def period_of(budget: Budget, day: date) -> totals.Window:
    """The calendar period that holds this day. Weeks begin on Monday."""
    monday, first = day - timedelta(days=day.weekday()), day.replace(day=1)
    start, end = {
        "day": (day, day + timedelta(days=1)),
        "week": (monday, monday + timedelta(days=7)),
        "month": (first, (first + timedelta(days=31)).replace(day=1)),
        "year": (date(day.year, 1, 1), date(day.year + 1, 1, 1)),
    }[budget.period]
    return totals.Window(totals.budget_key(budget.holder), budget.currency, *map(totals.bucket_of, (start, end)))


@authority.VersionCache
def _all(version: authority.Version) -> list[Budget]:
    budgets = list(Budget.objects.all())
    # An altered budget may be the very one that would have said no.
    intact = [budget.is_intact() for budget in budgets]
    return budgets if all(intact) and time_zone.is_intact(version) else []


def covering(version: authority.Version, proposal: Proposal) -> list[Budget]:
    """The budgets that a payment draws on. None at all, if a holder has budgets but not in its currency."""
    found: list[Budget] = []
    for holder in totals.budget_holders(proposal):
        own = [budget for budget in _all(version) if budget.holder == holder]
        in_currency = [budget for budget in own if budget.currency == proposal.currency]
        applicable = in_currency or [budget for budget in own if not budget.currency]
        if own and not applicable:
            return []
        found += applicable
    return found


class Funds:
    """What is left of each budget, at one moment."""

    def __init__(self, version: authority.Version, running_totals: totals.Totals, now: datetime) -> None:
        self._version, self._totals, self.now = version, running_totals, now

    def pay_day(self, proposal: Proposal) -> date:
        """The day whose budgets it draws on, or would if it were funded now."""
        return time_zone.day_of(proposal.sent_at or max(self.now, proposal.due_at), self._totals.zone)

    def lock(self, proposals: Collection[Proposal]) -> None:
        """Locks their budgets, so that concurrent approvals draw on each one at a time."""
        periods = {
            period_of(budget, self.pay_day(proposal))
            for proposal in proposals
            if proposal.amount
            for budget in covering(self._version, proposal)
            if budget.limit is not None
        }
        if periods:
            sql.lock(*{period.key for period in periods})
            self._totals.fetch(periods)

    def left(self, budget: Budget, day: date) -> int | None:
        """Nothing is left of a budget whose total is under an alarm. What it would have covered waits."""
        if budget.limit is None:
            return None
        period = period_of(budget, day)
        return budget.limit - self._totals.sum(period) if self._totals.is_sound(period) else 0

    def cover(self, proposal: Proposal) -> bool:
        """Money needs a budget in its currency, and room in every budget that applies."""
        if not proposal.amount:
            return True
        day = self.pay_day(proposal)
        remaining = [self.left(budget, day) for budget in covering(self._version, proposal)]
        return bool(remaining) and all(left is None or left >= proposal.amount for left in remaining)
