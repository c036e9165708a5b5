"""Gathers the facts that policy reads, each with its source and time."""

import secrets
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from approvals.actions import Payment, accounts
from approvals.actions.gateway_call import GatewayCall
from approvals.gateway import tools
from approvals.identity import authority, time_zone
from approvals.identity.directory import Directory
from approvals.persona import profiles
from approvals.persona.runs import RunContext
from approvals.policy import (
    allowances,
    clock,
    conditions,
    drift,
    duplicate_check,
    duplicates,
    invoice_check,
    name_checks,
    parameter_sources,
    payee_check,
    payees,
    rates,
    schema,
    tool_check,
    totals_24h,
)
from approvals.policy.rules import Policy
from approvals.policy.shell import facts as shell
from approvals.proposals import totals
from approvals.proposals.totals import Totals
from approvals.proposals.transaction import ProposalTransaction
from audit.proof import canonical
from audit.proof.canonical import JSON
from audit.proof.strict_json import MAX_NUMBER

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
    readings: Mapping[str, JSON] = field(default_factory=dict)  # from fact sources, fetched before the transaction
    # From its assessment, on a recheck. Totals, duplicates and the draw keep the values that they had at submission.
    earlier_facts: Mapping[str, JSON] = field(default_factory=dict)
    origins: Mapping[str, str] = field(default_factory=dict)  # where the agent says that each parameter came from
    persona: RunContext = field(default_factory=RunContext)
    due_at: datetime | None = None  # on a recheck before it is first sent
    repeats: str = ""  # for a call through a gateway: the proposal under which the same call has just run

    @property
    def currency(self) -> str:
        """Empty if it moves no money. Totals in the empty currency count proposals."""
        return self.payment.currency if self.payment else ""

    def locks(self, policy: Policy) -> list[str]:
        """The names to lock while it is assessed, so that proposals that add to one total go one at a time."""
        if self.payment and self.payment.account:
            return [
                totals.payee_key(accounts.identity(self.payment.account)),
                f"name {payees.name_key(self.payment.payee)}",
                totals.agent_key(self.proposer),
            ]
        return [totals.agent_key(self.proposer)] if self.payment or policy.allowances[self.action] else []


@dataclass(frozen=True)
class Snapshot:
    """What a transaction offers a reader of facts, for a page, which takes no locks."""

    version: authority.Version
    directory: Directory
    now: datetime
    totals: Totals = field(default_factory=Totals)

    def __post_init__(self) -> None:
        self.totals.zone = time_zone.at(self.version)


class FactLoader:
    """Reads what a batch of proposals needs in a few queries."""

    def __init__(self, tx: ProposalTransaction | Snapshot, policy: Policy, proposals: Collection[PolicyInput]) -> None:
        self._tx, self._policy = tx, policy
        self._now = tx.now
        self._zone = time_zone.at(tx.version)
        self._today = time_zone.day_of(self._now, self._zone)
        self._timestamp = canonical.timestamp(self._now)
        self._day_ago = totals.minute_of(self._now - timedelta(hours=24))
        self._register = payees.PayeeRegister(
            [proposal.payment for proposal in proposals if proposal.payment], tx.version
        )
        self.duplicates = duplicates.DuplicateIndex(
            [proposal.payment for proposal in proposals if proposal.payment and not proposal.earlier_facts],
            self._register,
        )
        proposers = {proposal.proposer for proposal in proposals if not proposal.earlier_facts}
        self._last_approved = profiles.last_approved(proposers) if proposers else {}
        windows = [window for each in proposals for parts in self._windows(each).values() for window in parts]
        windows += [self._unseen_samples(each) for each in proposals if self._needs_draw(each)]
        tx.totals.fetch(windows)

    def of(self, proposal: PolicyInput) -> dict[str, JSON]:
        facts = {"agent.name": self._fact("agent register", self._tx.directory.name_of(proposal.proposer))}
        for name, source in self._policy.sources_for(proposal.action).items():
            not_asked = {"missing": "The source was not asked.", "source": source.title, "at": self._timestamp}
            facts[conditions.SOURCE + name] = proposal.readings.get(conditions.SOURCE + name, not_asked)
        if proposal.payment and proposal.payment.account:
            facts["payee.status"] = self._fact("payee register", self._register.status(proposal.payment))
            if name_checks.failed_on(self._tx.version, proposal.payment.payee, proposal.payment.account):
                facts[payee_check.NAME_CHECK] = self._fact("the bank's reports", "Failed")
            is_flagged = self._register.is_flagged(proposal.payment)
            if is_flagged or payee_check.CHANGED in proposal.earlier_facts:
                facts[payee_check.CHANGED] = self._fact("payee register", is_flagged)
        elif proposal.payment:
            no_payee = {"missing": "This action names no payee.", "source": "policy", "at": self._timestamp}
            facts |= {"payee.status": no_payee, "payee.total_24h": no_payee}
        if isinstance(self._policy.actions[proposal.action], GatewayCall):
            facts |= self._tool_facts(proposal)
        if self._policy.allowances[proposal.action]:
            facts[allowances.TODAY] = self._fact("clock", self._today.isoformat())
            used = proposal.earlier_facts.get(allowances.PROFILES, {}).get("value", proposal.persona.used)
            suspension = profiles.suspension_reason(self._tx.version, proposal.proposer, used, self._today)
            facts[allowances.SUSPENDED] = self._fact("agent register", suspension)
            overdue = profiles.overdue_reason(self._tx.version, proposal.proposer, self._today)
            facts[allowances.OVERDUE] = self._fact("agent register", overdue)
        for name, fact in shell.of_proposal(self._policy, proposal.action, proposal.parameters).items():
            facts[name] = fact | {"source": "the command's text", "at": self._timestamp}
        if self._policy.reads_clock(proposal.action):
            facts |= self._clock_facts()
        return self._policy.convert(
            {**self._submission_facts(proposal), **proposal.earlier_facts, **self._late_totals(proposal), **facts},
            proposal.currency,
        )

    def _clock_facts(self) -> dict[str, JSON]:
        values, is_known = clock.values_at(self._now.astimezone(self._zone)), time_zone.is_intact(self._tx.version)
        return {name: self._fact(f"clock, {self._zone.key}", values[name] if is_known else None) for name in values}

    def duplicates_now(self, proposals: Collection[PolicyInput]) -> dict[str, duplicates.Match | None]:
        """For pages. Policy goes by the duplicates that there were at submission."""
        payments = {proposal.id: proposal.payment for proposal in proposals if proposal.payment}
        index = duplicates.DuplicateIndex(payments.values(), self._register)
        return {id: index.gravest(payment, id=id) for id, payment in payments.items()}

    def totals_now(self, proposal: PolicyInput, *, is_counted: bool) -> dict[str, JSON]:
        """For pages: the payee's and the agent's totals with this payment, as a new assessment would have them."""
        windows = self._windows(replace(proposal, earlier_facts={}))
        windows = {name: parts for name, parts in windows.items() if not name.startswith(allowances.USED)}
        self._tx.totals.fetch(window for parts in windows.values() for window in parts)
        facts = {}
        for name, parts in windows.items():
            stored = totals_24h.add_up(self._tx.totals, parts)
            facts[name] = self._total_fact(stored, proposal) if is_counted else self._total(parts, proposal)
        return self._policy.convert(facts, proposal.currency)

    def _tool_facts(self, proposal: PolicyInput) -> dict[str, JSON]:
        """A tool that has been accepted in another form since the call was made counts as hidden."""
        tool = tools.accepted(self._tx.version, proposal.action).get(proposal.parameters["tool"])
        present = self._fact("accepted tools", tool.digest if tool else "")
        digest = proposal.earlier_facts.get(tool_check.DIGEST, present)
        access = tool.access if tool and tool.digest == digest["value"] else tool_check.HIDDEN
        facts = {tool_check.DIGEST: digest, tool_check.ACCESS: self._fact("accepted tools", access)}
        return facts | ({tool_check.REPEATS: self._fact("proposals", proposal.repeats)} if proposal.repeats else {})

    def _submission_facts(self, proposal: PolicyInput) -> dict[str, JSON]:
        """The facts that are read once and then kept, less those that the proposal already has."""
        facts = {name: self._total(windows, proposal) for name, windows in self._windows(proposal).items()}
        if self._needs_draw(proposal):
            # An agent that kept a sample from being seen has all that it proposes drawn, for a day.
            evaded_sample = self._tx.totals.sum(self._unseen_samples(proposal))
            facts[allowances.DRAW] = self._fact("chance", -1 if evaded_sample else secrets.randbelow(schema.DRAWS))
            facts[allowances.REVISED] = self._fact("proposals", proposal.is_revision)
            facts[allowances.PROFILES] = self._fact(_CLAIMED, list(proposal.persona.used))
        if proposal.earlier_facts:
            return facts
        profile = proposal.persona.profile
        if self._last_approved.get(proposal.proposer, profile) != profile:
            facts[drift.FACT] = self._fact("proposals", True)
        if pointers := self._policy.origins_for(proposal.action):
            labels = parameter_sources.labels_for(pointers, proposal.origins)
            facts[parameter_sources.FACT] = self._fact(_CLAIMED, labels)
        if proposal.payment:
            duplicate = self.duplicates.fact(proposal.payment, id=proposal.id, proposer=proposal.proposer)
            facts[duplicate_check.FACT] = self._fact("proposals", duplicate["value"]) | duplicate
            same_invoice = self.duplicates.same_invoice(proposal.payment, id=proposal.id)
            if same_invoice and same_invoice["earlier"] != duplicate.get("twin"):
                facts[invoice_check.FACT] = self._fact("proposals", True) | same_invoice
        return facts

    def _total(self, windows: list[totals.Window], proposal: PolicyInput) -> JSON:
        """A running total that includes this proposal."""
        own = Counter({proposal.currency: proposal.payment.amount if proposal.payment else 1})
        return self._total_fact(own + totals_24h.add_up(self._tx.totals, windows), proposal)

    def _total_fact(self, by_currency: Counter[str], proposal: PolicyInput) -> JSON:
        """The policy's rates add up any parts in other currencies."""
        is_money = bool(proposal.currency)  # sums of money and counts of proposals are never added together
        parts = {code: min(amount, MAX_NUMBER) for code, amount in by_currency.items() if bool(code) == is_money}
        fact = self._fact("running totals", parts[proposal.currency])
        return fact | {rates.PARTS: parts} if len(parts) > 1 else fact

    def _late_totals(self, proposal: PolicyInput) -> dict[str, JSON]:
        """The totals that have grown since submission, because this payment is late and now goes out near others."""
        due_at, currency, now = proposal.due_at, proposal.currency, self._now
        if not proposal.payment or not due_at or time_zone.day_of(due_at, self._zone) >= self._today:
            return {}
        facts = {}
        for name, keys in self._total_keys(proposal).items():
            caught_up = totals_24h.add_up(self._tx.totals, totals_24h.caught_up_with(keys, currency, due_at, now))
            if caught_up and (earlier := proposal.earlier_facts.get(name)):
                signed = Counter[str](earlier.get(rates.PARTS) or {currency: earlier["value"]})
                present = totals_24h.add_up(self._tx.totals, totals_24h.around(keys, currency, now, now))
                facts[name] = self._total_fact(signed | ((signed + caught_up) & present), proposal)
        return facts

    def _windows(self, proposal: PolicyInput) -> dict[str, list[totals.Window]]:
        """The running totals that are still to be read for a proposal, by the fact that they add up to."""
        paid_at = self._now
        if proposal.payment and proposal.payment.execute_on:
            paid_at = max(paid_at, time_zone.start_of(proposal.payment.execute_on, self._zone))
        return {
            fact: totals_24h.around(keys, proposal.currency, paid_at, self._now)
            for fact, keys in self._total_keys(proposal, without=proposal.earlier_facts).items()
        }

    def _total_keys(self, proposal: PolicyInput, *, without: Collection[str] = ()) -> dict[str, list[str]]:
        keys = {}
        if proposal.payment and proposal.payment.account and "payee.total_24h" not in without:
            paid_at = self._register.accounts(proposal.payment.account)
            paid_at += [payees.erased_account(account) for account in paid_at]
            keys["payee.total_24h"] = [totals.payee_key(account) for account in paid_at]
        if proposal.payment:
            keys["agent.total_24h"] = [totals.agent_key(proposal.proposer)]
        for allowance in self._policy.allowances[proposal.action]:
            name = allowance.spec.name
            keys[allowances.USED + name] = [totals.allowance_key(proposal.proposer, name)]
        return {fact: each for fact, each in keys.items() if fact not in without}

    def _needs_draw(self, proposal: PolicyInput) -> bool:
        return bool(self._policy.allowances[proposal.action]) and allowances.DRAW not in proposal.earlier_facts

    def _unseen_samples(self, proposal: PolicyInput) -> totals.Window:
        return totals.Window(totals.unseen_samples_key(proposal.proposer), "", self._day_ago)

    def _fact(self, source: str, value: object) -> JSON:
        known = {"missing": "The record was changed outside the console."} if value is None else {"value": value}
        return {**known, "source": source, "at": self._timestamp}
