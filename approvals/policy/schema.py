"""What a policy file may say. docs/policy.md is the reference."""

import re
from datetime import timedelta
from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator

from approvals.actions import money
from approvals.identity.models import REVIEWER
from audit.proof.quorum import Quorum, Requirement

Effect = Literal["deny", "escalate", "warn"]
NAME_PATTERN = r"^[a-z][a-z0-9_-]{0,62}$"
ANY_REVIEWER = "any"
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}


def _duration(given: object) -> timedelta:
    if not (match := re.fullmatch(r"([1-9][0-9]{0,5}) ?([smhd])", str(given))):
        raise ValueError("Write a duration as a number and s, m, h or d, such as 4h")
    return timedelta(**{_UNITS[match[2]]: int(match[1])})


def _amounts(given: object) -> dict[str, int]:
    if not isinstance(given, dict):
        raise ValueError("Give an amount for each currency, such as {EUR: 10000}")
    codes = {money.currency_code(code): str(amount) for code, amount in given.items()}
    return {code: money.minor_units(amount, code) for code, amount in codes.items()}


Name = Annotated[str, Field(pattern=NAME_PATTERN)]
Duration = Annotated[timedelta, BeforeValidator(_duration)]
Amounts = Annotated[dict[str, int], BeforeValidator(_amounts)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class ActionSettings(Section):
    mode: Literal["execute", "gate"] = "execute"
    executor: Name | None = None
    account: str | None = Field(None, max_length=100)
    report_within: Duration = timedelta(hours=1)

    @field_validator("account")
    @classmethod
    def _compact(cls, account: str | None) -> str | None:
        return account and "".join(account.split())

    @model_validator(mode="after")
    def _one_mode(self) -> Self:
        if (self.mode == "execute") != bool(self.executor):
            raise ValueError("Give an executor, or mode: gate, and not both")
        return self


class Rule(Section):
    name: Name
    title: str = Field(min_length=1, max_length=200)
    actions: list[str] | None = Field(None, min_length=1)
    when: str | None = None
    check: str | None = None
    limit: Amounts = {}
    otherwise: Effect | None = None
    if_not_evaluable: Effect | None = None
    require: dict[Name, Annotated[int, Field(ge=1, le=20)]] = {}
    in_order: bool = False
    device_bound: bool = False
    expires_in: Duration | None = None

    @model_validator(mode="after")
    def _says_what_follows(self) -> Self:
        demands = bool(self.require or self.device_bound or self.expires_in)
        if bool(self.check) != bool(self.otherwise):
            raise ValueError("A check and what happens otherwise (deny, escalate or warn) go together")
        if self.if_not_evaluable and not (self.check or self.when):
            raise ValueError("if_not_evaluable needs a check or a when")
        escalates = not self.check or "escalate" in (self.otherwise, self.if_not_evaluable)
        if escalates and not demands:
            raise ValueError("Say what this rule demands: require, device_bound or expires_in")
        if demands and not escalates:
            raise ValueError(
                "require, device_bound and expires_in apply when a rule escalates, and this one never does"
            )
        return self

    @property
    def requirement(self) -> Requirement:
        seats = tuple(role_of(group) for group, count in self.require.items() for _ in range(count))
        quorums = (Quorum(seats, self.in_order and len(self.require) > 1),) if seats else ()
        return Requirement(quorums, self.device_bound)


def role_of(group: str) -> str:
    return REVIEWER if group == ANY_REVIEWER else f"{REVIEWER}:{group}"


class PolicyFile(Section):
    actions: dict[str, ActionSettings]
    rules: list[Rule] = []
