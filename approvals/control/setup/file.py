"""The set-up file: people, agents, budgets, payees and policy as YAML. It holds no token, passkey or other secret."""

from typing import Annotated, Any, Literal

import pydantic
import yaml

from approvals.actions import accounts, money
from approvals.actions.fields import Currency, Name
from approvals.control.agents import Cap
from approvals.control.payees_and_budgets import SetPayee
from approvals.control.people import Email, Role
from approvals.identity.agents import DEFAULT_CAPS
from approvals.identity.directory import Directory, Member
from approvals.policy import payees, store
from approvals.policy.models import Budget, Payee
from audit.proof import canonical
from audit.proof.canonical import JSON
from audit.seals import intact

UNLIMITED = "unlimited"

CapOrUnlimited = Annotated[Cap | None, pydantic.BeforeValidator(lambda given: None if given == UNLIMITED else given)]


class _Entry(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(extra="forbid", str_strip_whitespace=True)


class PersonEntry(_Entry):
    name: Name
    email: Email = ""
    roles: list[Role] = pydantic.Field(min_length=1)


class AgentEntry(_Entry):
    name: str
    owner: str  # a name or an address
    actions: list[str]
    most_a_minute: CapOrUnlimited = None
    most_open: CapOrUnlimited = None
    upload_mb_a_day: CapOrUnlimited = None

    @pydantic.model_serializer(mode="wrap")
    def _only_what_was_given(self, dump: pydantic.SerializerFunctionWrapHandler) -> JSON:
        """A cap that is left out stays as it is, which is not the same as none."""
        return {key: value for key, value in dump(self).items() if key in self.model_fields_set}


class BudgetEntry(_Entry):
    agent: str = ""
    account: str = ""
    currency: Currency | None = None
    period: Literal["day", "week", "month", "year"]
    limit: str = pydantic.Field(min_length=1)


class PayeeEntry(SetPayee):
    standing: Literal["known", "blocked"] = "known"


class SetupFile(pydantic.BaseModel, extra="forbid"):
    """A section that is left out stays as it is."""

    people: list[PersonEntry] | None = None
    agents: list[AgentEntry] | None = None
    budgets: list[BudgetEntry] | None = None
    payees: list[PayeeEntry] | None = None
    policy: str | None = None


class _Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", data, style="|" if "\n" in data else None)

    def ignore_aliases(self, data: Any) -> bool:
        return True


_Dumper.add_representer(str, _Dumper.represent_str)


def to_yaml(setup: JSON) -> str:
    return yaml.dump(setup, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1000)


def export(directory: Directory) -> JSON:
    people = sorted(directory.people.values(), key=lambda person: (person.name, person.email))
    return {
        "people": [
            {"name": person.name, **({"email": person.email} if person.email else {}), "roles": sorted(person.roles)}
            for person in people
            if person.roles
        ],
        "agents": [
            {"name": agent.name, "owner": _reference(directory, agent.owner_id), "actions": agent.actions}
            | {cap: getattr(agent, cap) or UNLIMITED for cap in DEFAULT_CAPS}
            for agent in directory.active_agents
        ],
        "budgets": [_budget(directory, budget) for budget in stored_budgets()],
        "payees": [
            {"name": payee.name, **accounts.fields_of(payee.iban), "standing": payee.standing}
            for payee in stored_payees()
        ],
        "policy": store.in_force(directory.version).source,
    }


def digest(directory: Directory) -> str:
    """Changes with anything that a file could overwrite."""
    ends = {id: {role: str(end) for role, end in each.role_ends.items()} for id, each in directory.people.items()}
    return canonical.digest(canonical.dumps([export(directory), ends, sorted(directory.agents)]))


def stored_budgets() -> list[Budget]:
    return intact(Budget.objects.order_by("holder", "currency", "period"))


def stored_payees() -> list[Payee]:
    return intact(payees.search(""))


def limit_of(budget: Budget) -> str | None:
    return None if budget.limit is None else money.decimal_text(budget.limit, budget.currency)


def people_called(directory: Directory, reference: str) -> list[Member]:
    """Those with this address or name. Of namesakes, the name alone means the one without an address."""
    found = [each for each in directory.people.values() if reference.lower() in (each.email.lower(), each.name.lower())]
    return [each for each in found if not each.email] or found


def _reference(directory: Directory, id: str) -> str:
    person = directory.person(id)
    return person.name if people_called(directory, person.name) == [person] else person.email or person.name


def _budget(directory: Directory, budget: Budget) -> JSON:
    agent = directory.agents.get(budget.holder)
    return {
        **({"agent": agent.name} if agent else {"account": budget.holder}),
        **({"currency": budget.currency} if budget.currency else {}),
        "period": budget.period,
        "limit": limit_of(budget) or UNLIMITED,
    }
