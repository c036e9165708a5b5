"""Changes to the payee register and to budgets."""

from typing import Literal, Self

from pydantic import model_validator

from approvals.actions import accounts, money
from approvals.actions.fields import AccountFields, Currency, Name, optional
from approvals.control.base import ConsoleChange, conflict
from approvals.identity import authority
from approvals.identity.directory import Directory, Member
from approvals.identity.models import ADMINISTRATOR, FINANCE, TREASURER
from approvals.policy import budgets, payees, store, verdicts
from approvals.policy.models import Budget, Payee
from approvals.policy.rules import Policy
from approvals.policy.verdicts import Verdict
from approvals.proposals.transaction import ProposalTransaction
from approvals.review import reservations
from audit.proof.canonical import JSON

PROPOSE_PAYEES = (ADMINISTRATOR, TREASURER, FINANCE)


def changed_account_warning() -> JSON:
    detail = "This gives a registered payee another account. Confirm it with them, on a number that you already had."
    return verdicts.check_result("changed-account", "No payee's account changes", verdicts.VIOLATED, "warn", detail)


class SetPayee(ConsoleChange, AccountFields, action="set_payee"):
    name: Name
    identifier: Name | None = optional("In place of an account: what an operator's action calls this payee.")
    standing: Literal["known", "blocked", "retired"]

    def account_key(self) -> str:
        if not self.identifier:
            return super().account_key()
        if any(getattr(self, name) for name in accounts.FIELDS):
            raise ValueError("Give an account or an identifier, and not both")
        return accounts.identifier_key(self.identifier)

    def summary(self, directory: Directory) -> str:
        if self.standing == "retired":
            return f"Lift the block on the payee {self.name}, and retire it"
        return f"Register the payee {self.name} as {self.standing}"

    def replaces(self, tx: ProposalTransaction) -> JSON | None:
        entry = payees.entry_for(self.account_key())
        return {"name": entry.name, "standing": entry.standing} if entry else None

    def may_request(self, person: Member) -> bool:
        return not person.roles.keys().isdisjoint(PROPOSE_PAYEES if self.standing == "known" else self.roles)

    def only_restricts(self, tx: ProposalTransaction) -> bool:
        if self.standing == "retired":  # which would lift a block
            return self._entry().standing != "blocked"
        return self.standing == "blocked"

    def check(self, tx: ProposalTransaction) -> None:
        if self.standing == "retired" and self._entry().standing == "retired":
            raise conflict("That payee is retired already.")

    def _entry(self) -> Payee:
        if not (entry := payees.entry_for(self.account_key())):
            raise conflict("The register has no such account.")
        return entry

    def verdict(self, directory: Directory, proposer: str) -> Verdict:
        verdict = super().verdict(directory, proposer)
        is_change = payees.is_change_of_account(self.name, self.account_key())
        return verdict.with_warning(changed_account_warning()) if is_change else verdict

    def apply(self, tx: ProposalTransaction, *, actor: str) -> None:
        if self.standing == "retired":
            payees.retire(tx, self._entry(), actor=actor)
        else:
            payees.register(tx, actor=actor, iban=self.account_key(), standing=self.standing, name=self.name)


class _BudgetChange(ConsoleChange):
    holder: str  # an agent, or an account that the policy debits
    currency: Currency | None = None  # absent: every currency without a budget of its own
    period: Literal["day", "week", "month", "year"]

    def _stored(self) -> Budget | None:
        return Budget.objects.filter(holder=self.holder, currency=self.currency or "", period=self.period).first()

    def replaces(self, tx: ProposalTransaction) -> JSON | None:
        if not (budget := self._stored()):
            return None
        return {"limit": None if budget.limit is None else money.decimal_text(budget.limit, budget.currency)}


class SetBudget(_BudgetChange, action="set_budget"):
    limit: str | None = None

    @model_validator(mode="after")
    def _normalise_limit(self) -> Self:
        if self.limit and not self.currency:
            raise ValueError("A limit needs a currency")
        if self.limit and self.currency:
            self.limit = money.decimal_text(money.minor_units(self.limit, self.currency, least=0), self.currency)
        return self

    @property
    def _units(self) -> int | None:
        return money.minor_units(self.limit, self.currency, least=0) if self.limit and self.currency else None

    def summary(self, directory: Directory) -> str:
        terms = budgets.describe(self.currency or "", self.period, self._units)
        return f"Set a budget for {budgets.holder_name(directory, self.holder)}: {terms}"

    def check(self, tx: ProposalTransaction) -> None:
        if self.holder not in holders(tx.directory, store.in_force(tx.version)) and not self._stored():
            raise conflict("A budget belongs to an agent, or to an account that the policy debits.")

    def only_restricts(self, tx: ProposalTransaction) -> bool:
        before, units = self._stored(), self._units
        if not before or not before.is_intact() or units is None:
            return False
        return before.limit is None or units <= before.limit

    def apply(self, tx: ProposalTransaction, *, actor: str) -> None:
        currency = self.currency or ""
        budgets.set_budget(
            tx, actor=actor, holder=self.holder, currency=currency, period=self.period, limit=self._units
        )
        reservations.release_uncovered(tx, authority.version())


class RemoveBudget(_BudgetChange, action="remove_budget"):
    def summary(self, directory: Directory) -> str:
        terms = f"{self.currency or 'other currencies'} by the {self.period}"
        return f"Remove a budget of {budgets.holder_name(directory, self.holder)}: {terms}"

    def check(self, tx: ProposalTransaction) -> None:
        if not self._stored():
            raise conflict("There is no such budget.")

    def apply(self, tx: ProposalTransaction, *, actor: str) -> None:
        if budget := self._stored():
            budgets.remove(tx, budget, actor=actor)
            reservations.release_uncovered(tx, authority.version())


def holders(directory: Directory, policy: Policy) -> list[str]:
    return [*sorted({each.account for each in policy.paying_accounts if each.account}), *directory.agents]
