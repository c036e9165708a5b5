"""Permitted is not funded: money is authorized only as far as budgets cover it."""

from collections.abc import Collection
from datetime import datetime, timedelta

from approvals.actions import money
from approvals.identity import authority, people
from approvals.identity.authority import AuthorityTransaction
from approvals.policy.models import Budget
from approvals.proposals import totals
from approvals.proposals.models import Proposal
from audit import sql
from audit.proof import kinds


def describe(currency: str, period: str, limit: int | None) -> str:
    if limit is None:
        return f"no limit in {currency or 'other currencies'}"
    return f"{money.display(limit, currency)} a {period}"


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


def period_of(budget: Budget, now: datetime) -> totals.Window:
    """Periods are the calendar's, in UTC. Weeks begin on Monday."""
    today = totals.day_of(now)
    start = {
        "day": today,
        "week": today - timedelta(days=today.weekday()),
        "month": today.replace(day=1),
        "year": today.replace(month=1, day=1),
    }[budget.period]
    return totals.Window(totals.budget_key(budget.holder), budget.currency, start)


@authority.VersionCache
def _all(version: authority.Version) -> list[Budget]:
    budgets = list(Budget.objects.all())
    # An altered budget may be the very one that would have said no.
    return budgets if all([budget.is_intact() for budget in budgets]) else []  # noqa: C419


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

    def lock(self, proposals: Collection[Proposal]) -> None:
        """Locks their budgets, so that concurrent approvals draw on each one at a time."""
        budgets = [budget for proposal in proposals if proposal.amount for budget in covering(self._version, proposal)]
        if periods := {period_of(budget, self.now) for budget in budgets if budget.limit is not None}:
            sql.lock(*{period.key for period in periods})
            self._totals.fetch(periods)

    def left(self, budget: Budget) -> int | None:
        """Nothing is left of a budget whose total is under an alarm. What it would have covered waits."""
        if budget.limit is None:
            return None
        period = period_of(budget, self.now)
        return budget.limit - self._totals.sum(period) if self._totals.is_sound(period) else 0

    def cover(self, proposal: Proposal) -> bool:
        """Money needs a budget in its currency, and room in every budget that applies."""
        if not proposal.amount:
            return True
        remaining = [self.left(budget) for budget in covering(self._version, proposal)]
        return bool(remaining) and all(left is None or left >= proposal.amount for left in remaining)
