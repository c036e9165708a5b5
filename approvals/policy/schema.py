"""What a policy file may say. docs/policy.md is the reference."""

import re
from datetime import date, timedelta
from decimal import Decimal
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator

from approvals.actions import accounts, fields, money, permission, placeholders, sepa
from approvals.actions.payment_mapping import PaymentMapping
from approvals.core import endpoints
from approvals.policy import yaml_file
from approvals.policy.durations import parse_duration
from approvals.policy.request_template import RequestTemplate
from audit.proof.quorum import REVIEWER, Quorum, Requirement, seat_for
from audit.proof.targets import CONSOLE

Effect = Literal["deny", "escalate", "warn"]
NAME_PATTERN = r"^[a-z][a-z0-9_-]{0,62}$"
_ACTION_PATTERN = r"^([a-z][a-z0-9_]*(\.[a-z][a-z0-9_]*)+|mcp\.[a-z][a-z0-9_-]*)$"
ANY_REVIEWER = "any"
DRAWS = 10_000  # a sample is drawn from this many


def _amounts(given: object) -> dict[str, int]:
    if not isinstance(given, dict):
        raise ValueError("Give an amount for each currency, such as {EUR: 10000}")
    codes = {money.currency_code(code): str(amount) for code, amount in given.items()}
    return {code: money.minor_units(amount, code) for code, amount in codes.items()}


def _rates(given: object) -> dict[str, Decimal]:
    if not isinstance(given, dict) or len(given) < 2:
        raise ValueError("Give the worth of two or more currencies in one unit, such as {EUR: 1, USD: 0.92}")
    rates = {}
    for name, rate in given.items():
        if (code := money.currency_code(name)) in rates:
            raise ValueError(f"{code} has two rates")
        if not re.fullmatch(r"[0-9]{1,12}(\.[0-9]{1,12})?", str(rate)) or not Decimal(str(rate)):
            raise ValueError(f"Write the rate of {code} as a number above zero, such as 0.92")
        rates[code] = Decimal(str(rate))
    return rates


def _share(given: object) -> int:
    match = re.fullmatch(r"([0-9]{1,3}(?:\.[0-9]{1,2})?) ?%", str(given))
    if not match or (share := round(float(match[1]) * DRAWS / 100)) > DRAWS:
        raise ValueError("Write a share from 0% to 100%, such as 5%")
    return share


FreeForm = Annotated[dict[str, Any], BeforeValidator(yaml_file.typed)]
Text = Annotated[str, Field(pattern=r"\S", max_length=1000)]
Name = Annotated[str, Field(pattern=NAME_PATTERN)]
Duration = Annotated[timedelta, BeforeValidator(parse_duration)]
Amounts = Annotated[dict[str, int], BeforeValidator(_amounts)]


def _groups(given: str) -> str:
    groups = given.split(" or ")
    if not all(re.fullmatch(NAME_PATTERN, group) for group in groups):
        raise ValueError("Name a group in lower case, such as finance, or several, such as finance or cfo")
    if len(groups) > 1 and ANY_REVIEWER in groups:
        raise ValueError(f"{ANY_REVIEWER} includes every group, so write it alone")
    return given


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


def _sepa_name(text: str) -> str:
    if error := sepa.text_error(text, sepa.MAX_NAME_LENGTH):
        raise ValueError(error)
    return text


class AccountHolder(Section):
    """The payer, as a SEPA file names them."""

    name: Annotated[Text, AfterValidator(_sepa_name)]
    bic: str | None = Field(None, pattern=r"^[A-Z0-9]{4}[A-Z]{2}[A-Z0-9]{2}([A-Z0-9]{3})?$")
    town: Annotated[Text, Field(max_length=35), AfterValidator(_sepa_name)] | None = None
    country: str | None = Field(None, pattern=r"^[A-Z]{2}$")
    # What some banks know the sender of a file by, and who gave it out.
    id: Annotated[Text, Field(max_length=35), AfterValidator(_sepa_name)] | None = None
    id_issuer: Annotated[Text, Field(max_length=35), AfterValidator(_sepa_name)] | None = None


def _debited_account(given: object) -> str | None:
    """Budgets find an account by its spelling, so each account has only one."""
    if isinstance(given, str) and len(given) <= 100:
        return accounts.normalise_debited(given) or None
    if not isinstance(given, dict):
        raise ValueError("Give an IBAN, a name of up to 100 characters, or a mapping like a payee's account")
    if not given.keys() <= set(accounts.FIELDS) or not all(isinstance(value, str) for value in given.values()):
        raise ValueError(accounts.CHOICES)
    return accounts.key_of(given)


DebitedAccount = Annotated[str | None, BeforeValidator(_debited_account)]


class PayingAccount(Section):
    account: DebitedAccount = None
    currency: fields.Currency | None = None
    executor: Name | None = None
    account_holder: AccountHolder | None = None
    request: RequestTemplate | None = None

    def check_executor(self) -> None:
        if self.request and self.executor in (None, sepa.EXECUTOR):
            raise ValueError("A request needs an executor of type rest to send it")
        if self.executor == sepa.EXECUTOR:
            sepa.check_payer(self.account, has_holder=self.account_holder is not None)
        if self.executor == sepa.EXECUTOR and self.currency not in (None, "EUR"):
            raise ValueError("SEPA carries EUR alone")
        if self.executor == CONSOLE:
            raise ValueError(f"The executor {CONSOLE} is for changes to the console itself")


class ListedAccount(PayingAccount):
    currency: fields.Currency


class ToolSettings(Section):
    """Of one tool of a gateway."""

    payment: PaymentMapping


class ActionSettings(Section):
    mode: Literal["execute", "gate"] = "execute"
    executor: Name | None = None
    account: DebitedAccount = None
    account_holder: AccountHolder | None = None
    accounts: dict[Name, ListedAccount] = {}
    report_within: Duration = timedelta(hours=1)
    owner_confirms: bool = False
    permission_up_to: Duration | None = None  # how long a standing permission for it may last. None admits none
    visible_to: list[Name] | None = Field(None, min_length=1)
    summary: Text | None = None
    schema_: FreeForm | None = Field(None, alias="schema")
    payment: PaymentMapping | None = None  # `payment: false` leaves it None, and in `model_fields_set`
    request: RequestTemplate | None = None
    tools: dict[str, ToolSettings] = {}

    @field_validator("payment", mode="before")
    @classmethod
    def _read_false(cls, given: object) -> object:
        if not isinstance(given, dict) and given not in ("false", "False", "FALSE"):
            raise ValueError("Write false, or a mapping such as {amount: /amount, currency: /currency}")
        return given if isinstance(given, dict) else None

    @property
    def tool_payments(self) -> dict[str, PaymentMapping]:
        return {tool: each.payment for tool, each in self.tools.items()}

    @property
    def states_payment(self) -> bool:
        return "payment" in self.model_fields_set

    @property
    def paying_accounts(self) -> dict[str, PayingAccount]:
        """By name, with the action's own under "". A listed one has by default its name and the action's executor."""
        own = PayingAccount.model_construct(
            account=self.account, executor=self.executor, account_holder=self.account_holder, request=self.request
        )
        found = {"": own} if self.account or not self.accounts else {}
        for name, listed in self.accounts.items():
            defaults: dict[str, Any] = {
                "account": name,
                "executor": self.executor,
                "account_holder": self.account_holder,
            }
            if not self.executor or listed.executor in (None, self.executor):
                defaults["request"] = self.request
            found[name] = listed.model_copy(update={key: getattr(listed, key) or defaults[key] for key in defaults})
        return found

    def request_for(self, account: str | None, currency: str) -> RequestTemplate | None:
        """What is sent for a proposal whose target has this account."""
        if not self.accounts:
            return self.request
        paying = {(each.account, each.currency): each for each in self.paying_accounts.values()}
        return (paying.get((account, currency)) or paying[account, None]).request

    @model_validator(mode="after")
    def _check_settings(self) -> Self:
        if ANY_REVIEWER in (self.visible_to or ()):
            raise ValueError("To let any reviewer see this action, leave out visible_to")
        if self.permission_up_to and self.permission_up_to > permission.MAX_DURATION:
            raise ValueError(f"A permission can last at most {permission.MAX_DURATION.days}d")
        paying = self.paying_accounts.values()
        for each in paying:
            if (self.mode == "execute") != bool(each.executor):
                raise ValueError("Give an executor, or mode: gate, and not both")
            each.check_executor()
        spellings = {each.account or "" for each in paying}
        if len(set(map(accounts.identity, spellings))) < len(spellings):
            raise ValueError("One account is here both by its IBAN and by its sort code. Use one of them")
        if len({(each.account, each.currency) for each in paying}) < len(paying):
            raise ValueError("An account is listed twice in one currency")
        return self


PERMISSION_SETTINGS = ActionSettings.model_construct()  # no executor: the console itself puts one in force


class Rule(Section):
    name: Name
    title: str = Field(min_length=1, max_length=200)
    actions: list[str] | None = Field(None, min_length=1)
    when: str | None = None
    check: str | None = None
    source_of: list[Annotated[str, Field(pattern=r"^(/[^/]+)+$")]] = []  # JSON Pointers into the parameters
    trusted: list[Text] = []
    limit: Amounts = {}
    otherwise: Effect | None = None
    if_not_evaluable: Effect | None = None
    require: dict[Annotated[str, AfterValidator(_groups)], Annotated[int, Field(ge=1, le=20)]] = {}
    in_order: bool = False
    device_bound: bool = False
    confirmed_by_browser: bool = False
    expires_in: Duration | None = None

    @model_validator(mode="after")
    def _check_effect(self) -> Self:
        demands = bool(self.require or self.device_bound or self.confirmed_by_browser or self.expires_in)
        if bool(self.source_of) != bool(self.trusted) or (self.source_of and self.check):
            raise ValueError("source_of and trusted go together, in place of a check")
        checks = bool(self.check or self.source_of)
        if checks != bool(self.otherwise):
            raise ValueError("A check and what happens otherwise (deny, escalate or warn) go together")
        if self.if_not_evaluable and not (checks or self.when):
            raise ValueError("if_not_evaluable needs a check or a when")
        escalates = not checks or "escalate" in (self.otherwise, self.if_not_evaluable)
        if escalates and not demands:
            raise ValueError("Say what this rule demands: require, device_bound, confirmed_by_browser or expires_in")
        if demands and not escalates:
            raise ValueError(
                "require, device_bound, confirmed_by_browser and expires_in apply when a rule escalates, "
                "and this one never does"
            )
        return self

    @property
    def requirement(self) -> Requirement:
        seats = tuple(_seat_of(groups) for groups, count in self.require.items() for _ in range(count))
        quorums = (Quorum(seats, self.in_order and len(self.require) > 1),) if seats else ()
        return Requirement(quorums, self.device_bound, confirmed_by_browser=self.confirmed_by_browser)


def _seat_of(groups: str) -> str:
    return seat_for(map(role_of, groups.split(" or ")))


def role_of(group: str) -> str:
    return REVIEWER if group == ANY_REVIEWER else f"{REVIEWER}:{group}"


class Allowance(Section):
    """Authorizes without a person."""

    name: Name
    title: str = Field(min_length=1, max_length=200)
    action: str
    when: str
    up_to: Amounts = {}
    up_to_24h: Amounts = {}
    times_24h: int | None = Field(None, ge=1)
    any_model: bool = False
    owner: Text
    justification: Text
    review_by: Annotated[date, BeforeValidator(fields.parse_day)]
    sample: Annotated[int, BeforeValidator(_share)]


class Source(Section):
    """An HTTP endpoint that the console asks for a fact."""

    title: str = Field(min_length=1, max_length=200)
    url: str
    type: Literal["number", "string", "boolean"]
    max_age: Duration

    @field_validator("url")
    @classmethod
    def _check_host(cls, url: str) -> str:
        if placeholders.names_in(origin := _origin_of(url)):
            raise ValueError("A parameter may fill in the path or the query, and never the host")
        endpoints.parse(origin)
        return url

    @property
    def is_cleartext(self) -> bool:
        return endpoints.is_cleartext(_origin_of(self.url))


def _origin_of(url: str) -> str:
    origin = re.match(r"[^/]*/?/?[^/?#]*", url)
    return origin[0] if origin else ""


class PolicyFile(Section):
    actions: dict[Annotated[str, Field(pattern=_ACTION_PATTERN)], ActionSettings]
    sources: dict[Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$")], Source] = {}
    exchange_rates: Annotated[dict[str, Decimal], BeforeValidator(_rates)] = {}
    rules: list[Rule] = []
    allow: list[Allowance] = []

    @field_validator("actions")
    @classmethod
    def _add_permission_request(cls, actions: dict[str, ActionSettings]) -> dict[str, ActionSettings]:
        if not any(settings.permission_up_to for settings in actions.values()):
            return actions
        if permission.NAME in actions:
            raise ValueError(f"Leave out {permission.NAME}. It is there as soon as an action has permission_up_to")
        return actions | {permission.NAME: PERMISSION_SETTINGS}
