"""Gathers the facts that policy reads, each with its source and time."""

import secrets
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import timedelta

from approvals.actions import Payment
from approvals.persona import profiles
from approvals.persona.runs import RunContext
from approvals.policy import allowances, conditions, drift, duplicates, parameter_sources, payees, rates, schema
from approvals.policy.rules import Policy
from approvals.proposals import totals
from approvals.proposals.transaction import ProposalTransaction
from audit.proof import canonical
from audit.proof.canonical import JSON
from audit.proof.strict_json import MAX_NUMBER

_UNSEEN = "unseen"
_CLAIMED = "the agent, unverified"


@dataclass(frozen=True)
class PolicyInput:
    """A proposal, as far as policy looks at it."""

    id: str
    proposer: str
    action: str
    parameters: JSON
    payment: Payment | None
    is_revision: bool
    readings: Mapping[str, JSON] = field(default_factory=dict)  # from sources, asked beforehand
    # Totals, twins and the draw are about what came before a proposal, so they are taken once and then kept.
    earlier_facts: Mapping[str, JSON] = field(default_factory=dict)
    origins: Mapping[str, str] = field(default_factory=dict)  # the agent's claims
    persona: RunContext = field(default_factory=RunContext)

    @property
    def currency(self) -> str:
        """Empty if it moves no money. Totals in the empty currency count proposals."""
        return self.payment.currency if self.payment else ""

    def locks(self, policy: Policy) -> list[str]:
        """What to hold while a new case is assessed, so that those that race for a total take turns."""
        if self.payment:
            return [
                totals.payee_key(self.payment.account),
                f"name {payees.name_key(self.payment.payee)}",
                totals.agent_key(self.proposer),
            ]
        return [totals.agent_key(self.proposer)] if policy.allowances[self.action] else []


class FactLoader:
    """Reads what a batch of cases needs in a few queries."""

    def __init__(self, tx: ProposalTransaction, policy: Policy, cases: Collection[PolicyInput]) -> None:
        self._change, self._policy = tx, policy
        self._now = tx.now
        self._at = canonical.timestamp(self._now)
        self._start = totals.minute_of(self._now - timedelta(hours=24))
        self._register = payees.PayeeRegister([case.payment for case in cases if case.payment])
        self.twins = duplicates.DuplicateIndex(
            [case.payment for case in cases if case.payment and not case.earlier_facts]
        )
        proposers = {case.proposer for case in cases if not case.earlier_facts}
        self._last_approved = profiles.last_approved(proposers) if proposers else {}
        tx.totals.fetch(since for case in cases for parts in self._totals(case).values() for since in parts)

    def of(self, case: PolicyInput) -> dict[str, JSON]:
        facts = {"agent.name": self._fact("agent register", self._change.directory.name_of(case.proposer))}
        for name, source in self._policy.sources_for(case.action).items():
            unasked = {"missing": "The source was not asked.", "source": source.title, "at": self._at}
            facts[conditions.SOURCE + name] = case.readings.get(conditions.SOURCE + name, unasked)
        if case.payment:
            facts["payee.status"] = self._fact("payee register", self._register.status(case.payment))
        if self._policy.allowances[case.action]:
            facts[allowances.TODAY] = self._fact("clock", self._now.date().isoformat())
            used = case.earlier_facts.get(allowances.PROFILES, {}).get("value", case.persona.used)
            suspension = profiles.suspension_reason(self._change.version, case.proposer, used, self._now.date())
            facts[allowances.SUSPENDED] = self._fact("agent register", suspension)
        return self._policy.convert({**self._taken_once(case), **case.earlier_facts, **facts}, case.currency)

    def _taken_once(self, case: PolicyInput) -> dict[str, JSON]:
        wanted = self._totals(case)
        samples = wanted.pop(_UNSEEN, None)
        facts = {name: self._total(sums, case) for name, sums in wanted.items()}
        if samples:
            unseen = sum(map(self._change.totals.sum, samples))
            # An agent that kept a sample from being seen has all that it proposes drawn, for a day.
            facts[allowances.DRAW] = self._fact("chance", -1 if unseen else secrets.randbelow(schema.DRAWS))
            facts[allowances.REVISED] = self._fact("proposals", case.is_revision)
            facts[allowances.PROFILES] = self._fact(_CLAIMED, list(case.persona.used))
        if (
            not case.earlier_facts
            and self._last_approved.get(case.proposer, case.persona.profile) != case.persona.profile
        ):
            facts[drift.FACT] = self._fact("proposals", True)
        if (pointers := self._policy.origins_for(case.action)) and not case.earlier_facts:
            facts[parameter_sources.FACT] = self._fact(_CLAIMED, parameter_sources.labels_for(pointers, case.origins))
        if case.payment and not case.earlier_facts:
            twin = self.twins.fact(case.payment, id=case.id, proposer=case.proposer)
            facts[duplicates.FACT] = self._fact("proposals", twin["value"]) | twin
        return facts

    def _total(self, sums: list[totals.Window], case: PolicyInput) -> JSON:
        """With this case in it. Parts in several currencies are left for the policy's rates to add up."""
        own = Counter({case.currency: case.payment.amount if case.payment else 1})
        found = sum(map(self._change.totals.by_currency, sums), own)
        parts = {code: min(amount, MAX_NUMBER) for code, amount in found.items() if bool(code) == bool(case.currency)}
        fact = self._fact("running totals", parts[case.currency])
        return fact | {rates.PARTS: parts} if len(parts) > 1 else fact

    def _totals(self, case: PolicyInput) -> dict[str, list[totals.Window]]:
        """The running totals that are still to be read for a case, by the fact that they add up to."""
        keys = {}
        if case.payment:
            accounts = self._register.accounts(case.payment.account)
            keys["payee.total_24h"] = [
                totals.payee_key(each) for each in (*accounts, *map(payees.erased_account, accounts))
            ]
            keys["agent.total_24h"] = [totals.agent_key(case.proposer)]
        for allowance in self._policy.allowances[case.action]:
            keys[allowances.USED + allowance.spec.name] = [totals.allowance_key(case.proposer, allowance.spec.name)]
        wanted = {
            name: [totals.Window(key, case.currency, self._start) for key in parts]
            for name, parts in keys.items()
            if name not in case.earlier_facts
        }
        if self._policy.allowances[case.action] and allowances.DRAW not in case.earlier_facts:
            wanted[_UNSEEN] = [totals.Window(totals.unseen_samples_key(case.proposer), "", self._start)]
        return wanted

    def _fact(self, source: str, value: object) -> JSON:
        known = {"missing": "The record was changed outside the console."} if value is None else {"value": value}
        return {**known, "source": source, "at": self._at}
