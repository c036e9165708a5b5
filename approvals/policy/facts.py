"""Gathers the facts that a policy reads, each with its source and time. None comes from the agent."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import timedelta

from approvals.actions import Gist
from approvals.policy import payees
from approvals.policy.rules import Policy
from approvals.proposals import totals
from approvals.proposals.change import Change
from audit.proof import canonical
from audit.proof.canonical import JSON
from audit.proof.strict import MAX_NUMBER

_TOTALS = ("payee.total_24h", "agent.total_24h")


@dataclass(frozen=True)
class Case:
    """A proposal, as far as policy looks at it."""

    proposer: str
    action: str
    parameters: JSON
    gist: Gist
    # Totals count a transfer and those before it, so they are taken once, when it is submitted.
    earlier_facts: Mapping[str, JSON] | None = field(default=None)

    def total_keys(self, policy: Policy) -> dict[str, str]:
        """The running totals to read for it, by fact."""
        if self.gist.amount is None:
            return {}
        keys = dict(zip(_TOTALS, (totals.to_payee(self.gist.iban), totals.by_agent(self.proposer)), strict=True))
        wanted = policy.facts_for(self.action) - (self.earlier_facts or {}).keys()
        return {name: key for name, key in keys.items() if name in wanted}


class Facts:
    """Reads what a batch of cases needs in a few queries. For new cases, lock their `total_keys` first."""

    def __init__(self, change: Change, policy: Policy, cases: Collection[Case]) -> None:
        self._change, self._policy = change, policy
        now = change.now
        self._at = canonical.timestamp(now)
        self._start = totals.minute_of(now - timedelta(hours=24))
        self._register = payees.Register(
            [case.gist for case in cases if case.gist.iban and "payee.status" in policy.facts_for(case.action)]
        )
        change.totals.fetch(
            totals.Since(key, case.gist.currency, self._start)
            for case in cases
            for key in case.total_keys(policy).values()
        )

    def of(self, case: Case) -> dict[str, JSON]:
        wanted = self._policy.facts_for(case.action)
        facts = {name: self._missing("console", "This action has no such fact.") for name in wanted}
        if "agent.name" in wanted:
            facts["agent.name"] = self._fact("agent register", self._change.roster.name_of(case.proposer))
        if "payee.status" in wanted and case.gist.iban:
            status = self._register.status(case.gist)
            facts["payee.status"] = (
                self._fact("payee register", status)
                if status
                else self._missing("payee register", "The entry was changed outside the console.")
            )
        for name, key in case.total_keys(self._policy).items():
            total = self._change.totals.sum(totals.Since(key, case.gist.currency, self._start))
            own = (case.gist.amount or 0) if case.earlier_facts is None else 0
            facts[name] = self._fact("running totals", min(max(total + own, case.gist.amount or 0), MAX_NUMBER))
        return facts | {
            name: fact for name, fact in (case.earlier_facts or {}).items() if name in wanted and name in _TOTALS
        }

    def _fact(self, source: str, value: object) -> JSON:
        return {"value": value, "source": source, "at": self._at}

    def _missing(self, source: str, why: str) -> JSON:
        return {"missing": why, "source": source, "at": self._at}
