"""Takes the console from what it is to what a set-up file says, by the same changes that the Settings pages make."""

from collections.abc import Iterator
from contextlib import contextmanager

import pydantic

from approvals.actions import accounts
from approvals.control.agents import RetireAgent, SetAgent
from approvals.control.base import ConsoleChange, conflict
from approvals.control.payees_and_budgets import RemoveBudget, SetBudget, SetPayee
from approvals.control.people import AddPerson, CorrectPerson, GrantRole, RemovePerson, RevokeRole
from approvals.control.policy import AdoptPolicy
from approvals.control.setup import file
from approvals.core import exceptions, validation
from approvals.identity import authority
from approvals.identity.agents import DEFAULT_CAPS
from approvals.identity.directory import Member
from approvals.identity.models import ADMINISTRATOR
from approvals.policy import budgets, payees, store
from approvals.proposals.transaction import ProposalTransaction
from audit.proof.canonical import JSON
from audit.proof.strict_json import Path

MAX_STEPS = 300


class Step(pydantic.BaseModel):
    """One line of the difference, as administrators read it."""

    sentence: str
    removes: bool = False
    account: str = ""  # of a payee
    changes_account: bool = False


class Steps:
    """Each change is checked and made before the next is worked out, so an agent's owner can be new too."""

    def __init__(self, tx: ProposalTransaction, *, actor: str) -> None:
        self.tx, self.actor = tx, actor
        self.made: list[Step] = []

    def run(self, wanted: file.SetupFile) -> list[Step]:
        """Raises InvalidInput, with the place in the file."""
        could_sign = self._administrators()
        if wanted.policy is not None and wanted.policy.rstrip() != store.in_force(self.tx.version).source.rstrip():
            with _at("policy"):
                self._make(AdoptPolicy(source=wanted.policy), "Change the policy, as shown below")
            self.tx.write_contents()
        if wanted.people is not None:
            self._people(wanted.people)
        if wanted.agents is not None:
            self._agents(wanted.agents)
        if wanted.budgets is not None:
            self._budgets(wanted.budgets)
        if wanted.payees is not None:
            self._payees(wanted.payees)
        if self._administrators() < min(could_sign, 2):
            raise exceptions.InvalidInput((("people",), "This would leave too few administrators who can sign."))
        return self.made

    def _administrators(self) -> int:
        return sum(ADMINISTRATOR in each.roles and bool(each.passkeys) for each in self.tx.directory.people.values())

    def _make(self, change: ConsoleChange, sentence: str = "", **marks: str | bool) -> None:
        if len(self.made) == MAX_STEPS:
            raise conflict(f"One file makes at most {MAX_STEPS} changes. For many payees, use the import.")
        change.check(self.tx)
        self.made.append(Step.model_validate({"sentence": sentence or change.summary(self.tx.directory), **marks}))
        change.apply(self.tx, actor=self.actor)
        self.tx.flush()
        self.tx.version = authority.version()

    def _people(self, entries: list[file.PersonEntry]) -> None:
        unlisted = dict(self.tx.directory.people)
        by_address = {person.email.lower(): person for person in unlisted.values() if person.email}
        addresses = {entry.email.lower() for entry in entries if entry.email}
        for number, entry in enumerate(entries):
            namesakes = [
                each
                for each in unlisted.values()
                if payees.name_key(each.name) == payees.name_key(entry.name) and each.email.lower() not in addresses
            ]
            namesakes = [each for each in namesakes if not each.email] or namesakes
            with _at("people", number):
                if not (person := by_address.get(entry.email.lower())) and len(namesakes) > 1:
                    raise conflict("Several people have this name. Give the address that this one has now.")
                person = person or next(iter(namesakes), None)
                if person and not unlisted.pop(person.id, None):
                    raise conflict("This person is in the file twice.")
                self._set_person(person or self._add_person(entry), entry)
        for person in unlisted.values():
            if person.roles:
                sentence = f"Remove {self.tx.directory.name_of(person.id)}, and revoke their passkeys"
                self._make(RemovePerson(person=person.id), sentence, removes=True)

    def _add_person(self, entry: file.PersonEntry) -> Member:
        known = set(self.tx.directory.people)
        sentence = f"Add {entry.name} ({entry.email or 'no address'}) as {entry.roles[0]}"
        self._make(AddPerson(name=entry.name, email=entry.email, role=entry.roles[0]), sentence)
        [id] = self.tx.directory.people.keys() - known
        return self.tx.directory.person(id)

    def _set_person(self, person: Member, entry: file.PersonEntry) -> None:
        roles = {implied for role in entry.roles for implied in (role, role.partition(":")[0])}
        for role in sorted(roles - person.roles.keys()):
            self._make(GrantRole(person=person.id, role=role))
        for role in sorted(person.roles.keys() - roles, reverse=True):
            sentence = f"Take the role {role} from {self.tx.directory.name_of(person.id)}"
            self._make(RevokeRole(person=person.id, role=role), sentence, removes=True)
        if (person.name, person.email) != (entry.name, entry.email):
            was, now = (f"{each.name} ({each.email or 'no address'})" for each in (person, entry))
            self._make(CorrectPerson(person=person.id, name=entry.name, email=entry.email), f"Correct {was} to {now}")

    def _agents(self, entries: list[file.AgentEntry]) -> None:
        unlisted = {agent.name.lower(): agent for agent in self.tx.directory.active_agents}
        for number, entry in enumerate(entries):
            with _at("agents", number):
                owners = file.people_called(self.tx.directory, entry.owner) if entry.owner else []
                if len(owners) != 1:
                    raise conflict("Give as its owner the name or address of exactly one person.")
                given = entry.model_dump() | {"owner": owners[0].id}
                if agent := unlisted.pop(entry.name.lower(), None):
                    given = {"agent": agent.id} | {cap: getattr(agent, cap) for cap in DEFAULT_CAPS} | given
                change = SetAgent.model_validate(given)
                before = dict.fromkeys(DEFAULT_CAPS) | (change.replaces(self.tx) or {}) if agent else {}
                if terms := self._agent_terms(before, change.model_dump(exclude={"agent"})):
                    self._make(change, f"{change.summary(self.tx.directory)}: {terms}")
        for agent in unlisted.values():
            sentence = f"Retire the agent {agent.name} for good, and deny its unsent proposals"
            self._make(RetireAgent(agent=agent.id), sentence, removes=True)

    def _agent_terms(self, before: JSON, after: JSON) -> str:
        def words(key: str, terms: JSON) -> str:
            if key == "actions":
                return ", ".join(terms[key]) or "none"
            return self.tx.directory.name_of(terms[key]) if key == "owner" else str(terms[key] or file.UNLIMITED)

        return "; ".join(
            f"{key} {words(key, after)}" + (f" (was {words(key, before)})" if before else "")
            for key in after
            if (before[key] != after[key] if before else key != "name")
        )

    def _budgets(self, entries: list[file.BudgetEntry]) -> None:
        unlisted = {(each.holder, each.currency or None, each.period): each for each in file.stored_budgets()}
        listed = set()
        for number, entry in enumerate(entries):
            with _at("budgets", number):
                limit = None if entry.limit == file.UNLIMITED else entry.limit
                change = SetBudget(
                    holder=self._holder(entry), currency=entry.currency, period=entry.period, limit=limit
                )
                if (key := (change.holder, change.currency, change.period)) in listed:
                    raise conflict("This budget is in the file twice.")
                listed.add(key)
                if not (stored := unlisted.pop(key, None)):
                    self._make(change)
                elif file.limit_of(stored) != change.limit:
                    was = budgets.describe(stored.currency, stored.period, stored.limit)
                    self._make(change, f"{change.summary(self.tx.directory)} (was {was})")
        for holder, currency, period in unlisted:
            terms = {"holder": holder, "currency": currency, "period": period}
            self._make(RemoveBudget.model_validate(terms), removes=True)

    def _holder(self, entry: file.BudgetEntry) -> str:
        if bool(entry.agent) == bool(entry.account):
            raise conflict("Give a budget either an agent or an account.")
        if entry.account:
            return accounts.normalise_debited(entry.account)
        for agent in self.tx.directory.agents.values():
            if agent.name.lower() == entry.agent.lower():
                return agent.id
        raise conflict(f"There is no agent {entry.agent}.")

    def _payees(self, entries: list[file.PayeeEntry]) -> None:
        unlisted = {accounts.identity(payee.iban): payee for payee in file.stored_payees()}
        listed = set()
        for number, entry in enumerate(entries):
            with _at("payees", number):
                account = entry.account_key()
                if (key := accounts.identity(account)) in listed:
                    raise conflict("This account is in the file twice.")
                listed.add(key)
                stored = unlisted.pop(key, None)
                if not stored or (stored.name, stored.standing) != (entry.name, entry.standing):
                    sentence = f"{entry.summary(self.tx.directory)}: {accounts.display(account)}"
                    sentence += f" (was {stored.name}, {stored.standing})" if stored else ""
                    is_change = payees.is_change_of_account(entry.name, account)
                    self._make(entry, sentence, account=account, changes_account=is_change)
        for payee in unlisted.values():
            change = SetPayee.model_validate(
                accounts.fields_of(payee.iban) | {"name": payee.name, "standing": "retired"}
            )
            verb = "Lift the block on, and retire," if payee.standing == "blocked" else "Retire"
            sentence = f"{verb} the payee {payee.name}: {accounts.display(payee.iban)}"
            with _at("payees"):
                self._make(change, sentence, account=payee.iban, removes=True)


@contextmanager
def _at(*place: str | int) -> Iterator[None]:
    path: Path = place
    try:
        yield
    except pydantic.ValidationError as error:
        raise exceptions.InvalidInput(*validation.field_errors(error, path)) from None
    except exceptions.RequestError as error:
        raise exceptions.InvalidInput((path, error.detail)) from None
    except ValueError as error:
        raise exceptions.InvalidInput((path, str(error))) from None
