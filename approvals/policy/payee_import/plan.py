"""Compares the rows of a file with the payee register."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Literal

import orjson
import pydantic

from approvals.actions import accounts
from approvals.identity import authority
from approvals.policy import payees
from approvals.policy.models import Payee
from approvals.policy.payee_import.rows import ENTER_AS_TEXT, Row
from approvals.policy.payees import name_key
from audit.proof import canonical

MAX_ACCOUNTS = 20  # of one supplier

Kind = Literal["changed", "renamed", "new"]
KINDS: tuple[Kind, ...] = ("changed", "renamed", "new")  # the riskiest first


class Entry(pydantic.BaseModel):
    """What one row does to the register."""

    row: int
    kind: Kind
    name: str
    account: str
    former_name: str = ""  # of this account
    replaces: list[str] = []  # the supplier's accounts that the file no longer lists, and that are retired
    beside: list[str] = []  # and those that stay


@dataclass(frozen=True)
class Plan:
    entries: list[Entry]  # in the order of KINDS
    bad: list[Row]
    unchanged: int
    register: str  # the digest of all that the entries rest on


class Register:
    """The whole register, at one moment."""

    def __init__(self) -> None:
        self.by_account: dict[str, Payee] = {}
        self.by_name: defaultdict[str, list[Payee]] = defaultdict(list)
        self._blocked_names = payees.blocked_names(authority.version())
        for payee in Payee.objects.order_by("-standing", "iban"):  # a block comes last, and wins
            self.by_account[accounts.identity(payee.iban)] = payee
            self.by_name[payee.name_key].append(payee)

    def entry_for(self, account: str) -> Payee | None:
        return self.by_account.get(accounts.identity(account))

    def known_accounts(self, name: str) -> list[str]:
        return [each.iban for each in self.by_name[name_key(name)] if each.standing == Payee.Standing.KNOWN]

    def related(self, name: str, account: str) -> list[Payee]:
        entry = self.entry_for(account)
        return [*([entry] if entry else []), *self.by_name[name_key(name)]]

    def is_name_blocked(self, name: str) -> bool:
        key = name_key(name)
        return (key in self._blocked_names or bool(self.by_name[key])) and not self.known_accounts(name)

    def digest(self, entries: Iterable[Entry]) -> str:
        state = [
            [self.is_name_blocked(entry.name)]
            + [(each.iban, each.name, each.standing) for each in self.related(entry.name, entry.account)]
            for entry in entries
        ]
        return canonical.digest(orjson.dumps(state))


def compare(rows: list[Row]) -> Plan:
    register = Register()
    _mark_conflicts(rows)
    for row in rows:
        row.error = row.error or _objection(row, register)
    bad = [row for row in rows if row.error]
    distinct = {accounts.identity(row.account): row for row in reversed(rows) if not row.error}
    listed = {(name_key(row.name), identity) for identity, row in distinct.items()}
    in_doubt = {name_key(row.name) for row in bad}
    entries = [entry for row in distinct.values() if (entry := _entry(row, register, listed, in_doubt))]
    entries.sort(key=lambda entry: (KINDS.index(entry.kind), entry.row))
    return Plan(entries, bad, len(rows) - len(bad) - len(entries), register.digest(entries))


def _mark_conflicts(rows: list[Row]) -> None:
    by_account: defaultdict[str, dict[str, Row]] = defaultdict(dict)
    by_name: defaultdict[str, set[str]] = defaultdict(set)
    readable = [(row, accounts.identity(row.account), name_key(row.name)) for row in rows if not row.error]
    for row, account, name in readable:
        by_account[account].setdefault(name, row)
        by_name[name].add(account)
    for row, account, name in readable:
        if other := next((each for key, each in by_account[account].items() if key != name), None):
            row.error = f"Row {other.number} gives this account to another supplier. An account has one name."
        elif len(by_name[name]) > MAX_ACCOUNTS:
            row.error = f"The file gives this supplier more than {MAX_ACCOUNTS} accounts. Is this column its name?"


def _objection(row: Row, register: Register) -> str:
    entry, related = register.entry_for(row.account), register.related(row.name, row.account)
    if not all(each.is_intact() for each in related):
        return "Its entry in the register was changed outside the console."
    if entry and entry.standing == Payee.Standing.BLOCKED:
        return "This account is blocked. An import never lifts a block."
    if entry and entry.standing == Payee.Standing.RETIRED:
        return "This account was retired. To bring it back, find it in the register."
    if {each.standing for each in register.by_name[name_key(row.name)]} == {Payee.Standing.RETIRED}:
        return "This supplier was retired. To bring it back with this account, add it by hand."
    if register.is_name_blocked(row.name):
        return "This supplier is blocked. An import never lifts a block."
    for known in () if entry else register.known_accounts(row.name):
        if _without_zeros(row.account) == _without_zeros(known) and len(row.account) < len(known):
            return f"This is the registered account, {accounts.display(known)}, less its zeros. {ENTER_AS_TEXT}."
    return ""


def _without_zeros(account: str) -> list[str]:
    return [value.lstrip("0") for value in accounts.fields_of(account).values()]


def _entry(
    row: Row, register: Register, listed: Collection[tuple[str, str]], in_doubt: Collection[str]
) -> Entry | None:
    """None if the register has it already. A supplier with a bad row loses no account, as that row may list it."""
    name, stored = name_key(row.name), register.entry_for(row.account)
    if stored and stored.name_key == name:
        return None
    known = register.known_accounts(row.name)
    staying = [each for each in known if name in in_doubt or (name, accounts.identity(each)) in listed]
    return Entry(
        row=row.number,
        kind="changed" if known else "renamed" if stored else "new",
        name=row.name,
        account=stored.iban if stored else row.account,
        former_name=stored.name if stored else "",
        replaces=[each for each in known if each not in staying],
        beside=staying,
    )
