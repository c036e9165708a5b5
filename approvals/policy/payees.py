"""The payee register: whose accounts the console knows, whatever an agent says."""

import unicodedata
from collections.abc import Collection, Iterable

from django.db.models import Q, QuerySet, TextField, Value
from django.db.models.functions import Replace, Upper

from approvals.actions import Payment, accounts
from approvals.identity import authority
from approvals.identity.authority import AuthorityTransaction
from approvals.policy import queries
from approvals.policy.models import Payee
from approvals.policy.payee_check import NEW, OTHER_ACCOUNT, OTHER_NAME
from approvals.policy.spellings import Spellings
from approvals.proposals.models import ERASED_ACCOUNT_PREFIX
from audit import keys
from audit.proof import kinds
from audit.seals import intact

_MAX_OTHER_ACCOUNTS = 5


def name_key(name: str) -> str:
    """The same for names that differ by case, accents, spacing or punctuation alone."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name).casefold()))


def search(words: str) -> QuerySet[Payee]:
    """The payees whose name or account holds these words, in order of name. Without words, all but the retired."""
    found = Payee.objects.order_by("name_key", "iban")
    if key := name_key(words):
        account = Replace(Upper("iban"), Value(":"), output_field=TextField())
        in_account = Q(account__contains=accounts.key_prefix(words)) | Q(iban__contains=words.casefold())
        return found.alias(account=account).filter(Q(name_key__contains=key) | in_account)
    return found.exclude(standing=Payee.Standing.RETIRED)


def other_accounts(payment: Payment) -> list[str]:
    """A few of the other accounts that are or were known under this payee's name."""
    own = Spellings([payment.account]).of(payment.account)
    known = Payee.objects.filter(name_key=name_key(payment.payee), standing__in=("known", "retired")).exclude(
        iban__in=own
    )
    return [payee.iban for payee in intact(known.order_by("iban")[:_MAX_OTHER_ACCOUNTS])]


def entries_for(account_keys: Collection[str]) -> dict[str, Payee]:
    """The register's entry for each of these accounts that has one, in whichever spelling it was registered."""
    spellings = Spellings(account_keys)
    stored = Payee.objects.in_bulk({each for key in account_keys for each in spellings.of(key)})
    return {key: stored[each] for key in account_keys for each in reversed(spellings.of(key)) if each in stored}


def entry_for(account: str) -> Payee | None:
    return entries_for([account]).get(account)


def erased_account(account: str) -> str:
    """What an erased payment has in place of its account, so that it still counts towards its payee's total."""
    return f"{ERASED_ACCOUNT_PREFIX}{keys.stable_id('account', account)[:32]}"


def is_change_of_account(name: str, account: str) -> bool:
    """Whether registering this would give the name an account other than those that it has."""
    namesakes, own = Payee.objects.filter(name_key=name_key(name)), Spellings([account]).of(account)
    has_it = namesakes.filter(iban__in=own).exclude(standing=Payee.Standing.RETIRED).exists()
    return not has_it and namesakes.exclude(iban__in=own).exists()


def awaiting_first_payment(entries: Iterable[Payee]) -> set[str]:
    """The changed accounts among these to which no payment has settled since."""
    changed = {entry.iban: entry.changed_at for entry in entries if entry.changed_at}
    if not changed:
        return set()
    spellings = Spellings(changed)
    keys_of = {account: spellings.of(account) for account in changed}
    keys_of = {account: [*spelt, *map(erased_account, spelt)] for account, spelt in keys_of.items()}
    since = {key: changed[account] for account, spelt in keys_of.items() for key in spelt}
    settled = {payment.iban for payment in intact(queries.settled_payments(since))}
    return {account for account, spelt in keys_of.items() if settled.isdisjoint(spelt)}


@authority.VersionCache
def blocked_names(version: authority.Version) -> frozenset[str]:
    """The keys of the names that were blocked with an account that is registered to another."""
    entries = Payee.objects.filter(standing=Payee.Standing.BLOCKED).exclude(blocked_names=[])
    return frozenset(name_key(name) for entry in entries for name in entry.blocked_names)


def register(tx: AuthorityTransaction, *, actor: str, name: str, iban: str, standing: str) -> None:
    """`iban` is the key of an account of any kind. An account has one entry, which keeps its first spelling."""
    entry = entry_for(iban) or Payee(iban=iban)
    if standing == Payee.Standing.BLOCKED and entry.name:
        # One person must not be able to take a name out of the register, so both names are blocked.
        if name_key(name) not in map(name_key, [entry.name, *entry.blocked_names]):
            entry.blocked_names.append(name)
    else:
        if is_change_of_account(name, iban):
            entry.changed_at = tx.now
        entry.name, entry.name_key, entry.blocked_names = name, name_key(name), []
    entry.standing = str(standing)
    entry.save()
    tx.record(kinds.PAYEE_SET, actor=actor, subject="payees", name=name, iban=entry.iban, standing=standing)


def retire(tx: AuthorityTransaction, entry: Payee, *, actor: str) -> None:
    """The entry stays, so that its name with another account is still reported as a changed account."""
    entry.check_seal()
    entry.standing, entry.blocked_names = Payee.Standing.RETIRED.value, []
    entry.save()
    tx.record(kinds.PAYEE_SET, actor=actor, subject="payees", name=entry.name, iban=entry.iban, standing=entry.standing)


class PayeeRegister:
    """The part of the register that concerns some payments."""

    def __init__(self, payments: Collection[Payment], version: authority.Version) -> None:
        self._version = version
        payments = [payment for payment in payments if payment.account]
        name_keys = {name_key(payment.payee) for payment in payments}
        self.spellings = Spellings({payment.account for payment in payments})
        spelt = {key for payment in payments for key in self.spellings.of(payment.account)}
        found = queries.related_payees(name_keys, spelt) if payments else []
        self.spellings.add({payee.iban for payee in found})
        self._by_account: dict[str, Payee] = {}
        self._by_name: dict[str, list[Payee]] = {}
        for payee in sorted(found, key=lambda payee: payee.standing == Payee.Standing.BLOCKED):  # a block wins
            self._by_account[accounts.identity(payee.iban)] = payee
            self._by_name.setdefault(payee.name_key, []).append(payee)
        paid = (self._by_account.get(accounts.identity(payment.account)) for payment in payments)
        self._flagged = {accounts.identity(account) for account in awaiting_first_payment(filter(None, paid))}

    def is_flagged(self, payment: Payment) -> bool:
        return accounts.identity(payment.account) in self._flagged

    def accounts(self, account: str) -> list[str]:
        """Every spelling of this account, and of those that are registered under the same name."""
        payee = self._by_account.get(accounts.identity(account))
        registered = [each.iban for each in self._by_name[payee.name_key]] if payee else []
        return list(dict.fromkeys(key for each in (account, *registered) for key in self.spellings.of(each)))

    def related_accounts(self, payment: Payment) -> list[str]:
        """Those of `accounts`, and the ones that are registered under the name that the payment gives."""
        namesakes = [payee.iban for payee in self._by_name.get(name_key(payment.payee), [])]
        return list(dict.fromkeys(key for each in (payment.account, *namesakes[:1]) for key in self.accounts(each)))

    def status(self, payment: Payment) -> str | None:
        """The fact payee.status. None if a seal is broken on an entry that it rests on."""
        key = name_key(payment.payee)
        if payee := self._by_account.get(accounts.identity(payment.account)):
            if not payee.is_intact():
                return None
            if payee.standing != Payee.Standing.BLOCKED and payment.has_payee_name and payee.name_key != key:
                return OTHER_NAME
            if payee.standing != Payee.Standing.RETIRED:
                return payee.standing
        namesakes = self._by_name.get(key, [])
        if not all(namesake.is_intact() for namesake in namesakes):
            return None
        standings = {namesake.standing for namesake in namesakes}
        if payee:  # a retired account is new, unless its name has moved to another
            standings.discard(Payee.Standing.RETIRED)
        if key in blocked_names(self._version):
            standings.add(Payee.Standing.BLOCKED)
        if Payee.Standing.BLOCKED in standings and Payee.Standing.KNOWN not in standings:
            return Payee.Standing.BLOCKED.value
        return OTHER_ACCOUNT if standings and payment.has_payee_name else NEW
