"""Finds the payment that another one repeats. duplicate_check.py and invoice_check.py say what follows."""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

from approvals.actions import Payment
from approvals.policy import queries
from approvals.policy.duplicate_check import NONE, OPEN, PAID
from approvals.policy.payees import PayeeRegister
from approvals.proposals.models import Proposal
from audit import keys
from audit.proof.canonical import JSON

_WORDS = re.compile(r"\d+|[^\W\d_]+")
# What people write before an invoice's number
_LABELS = {"invoice", "inv", "bill", "no", "nr", "number", "ref", "re", "rechnung", "facture", "factura", "factuur"}


def duplicate_key(payment: Payment) -> str:
    """A reference counts as the same whatever its case, spacing and punctuation."""
    to, reference = payment.account or payment.request_digest, payment.reference or payment.invoice_number
    return keys.stable_id("twin", to, payment.amount, payment.currency, _WORDS.findall(reference.casefold()))[:32]


def invoice_key(payment: Payment) -> str:
    """Empty if it names no invoice. A reference with a digit in it stands in for an invoice number that is absent."""
    written = payment.invoice_number or (payment.reference if any(map(str.isdigit, payment.reference)) else "")
    words = _WORDS.findall(unicodedata.normalize("NFKC", written).casefold())
    number = "".join(word for word in words if word not in _LABELS).lstrip("0")
    return keys.stable_id("invoice", payment.account, number)[:32] if number and payment.account else ""


class Match(NamedTuple):
    other: queries.Duplicate
    is_identical: bool  # or else it only names the same invoice


def state_of(proposals: Collection[Proposal]) -> list[tuple[str, bool]]:
    """Changes when a duplicate of one of these appears, is paid or ends. An open page is then drawn again."""
    unsent = [each for each in proposals if each.is_unsent and each.twin_key]
    if not unsent:
        return []
    found = queries.newest_duplicates({each.twin_key for each in unsent}, {each.invoice_key for each in unsent})
    return sorted((each.id, each.is_paid) for each in found)


class DuplicateIndex:
    """The duplicates of a batch of payments. The caller has locked their payees, so no other can be added meanwhile."""

    def __init__(self, payments: Collection[Payment], register: PayeeRegister) -> None:
        self._register = register
        self._by_key: dict[str, list[queries.Duplicate]] = {}
        self._duplicate_keys_of: dict[Payment, list[str]] = {}
        self._invoice_keys_of: dict[Payment, list[str]] = {}
        if payments:
            duplicate_keys = {key for payment in payments for key in self._duplicate_keys(payment)}
            invoice_keys = {key for payment in payments for key in self._invoice_keys(payment)}
            for duplicate in queries.newest_duplicates(duplicate_keys, invoice_keys):
                self._by_key.setdefault(duplicate.key, []).append(duplicate)

    def add(self, proposal: Proposal) -> None:
        """Makes a new proposal count against the later ones of its batch."""
        if proposal.amount and not proposal.is_final:
            details = proposal.id, proposal.proposer, False, proposal.revised_at, proposal.amount, proposal.currency
            for key in filter(None, (proposal.twin_key, proposal.invoice_key)):
                self._by_key.setdefault(key, []).insert(0, queries.Duplicate(key, *details))

    def fact(self, payment: Payment, *, id: str, proposer: str) -> JSON:
        """Names the newest open duplicate. A replayed request has an older one in duplicate_of, and so is denied."""
        if duplicate := self._newest(self._duplicate_keys(payment), other_than=id):
            state = PAID if duplicate.is_paid else OPEN
            return {"value": state, "twin": duplicate.id, "own": duplicate.proposer == proposer}
        return {"value": NONE}

    def same_invoice(self, payment: Payment, *, id: str) -> JSON | None:
        """Another payment of this invoice, whatever its amount, that is open or may have been paid."""
        if other := self._newest(self._invoice_keys(payment), other_than=id):
            return {"earlier": other.id, "amount": other.amount, "currency": other.currency, "is_paid": other.is_paid}
        return None

    def gravest(self, payment: Payment, *, id: str) -> Match | None:
        """A paid one goes before an open one, and then the same payment before the same invoice."""
        matches = [
            Match(each, is_identical)
            for is_identical, among in ((True, self._duplicate_keys(payment)), (False, self._invoice_keys(payment)))
            for key in among
            for each in self._by_key.get(key, ())
            if each.id != id
        ]
        return max(matches, key=lambda match: (match.other.is_paid, match.is_identical), default=None)

    def _newest(self, among: Collection[str], *, other_than: str) -> queries.Duplicate | None:
        found = [each for key in among for each in self._by_key.get(key, ()) if each.id != other_than]
        return max(found, key=lambda each: (not each.is_paid, each.revised_at), default=None)

    def _duplicate_keys(self, payment: Payment) -> list[str]:
        if payment not in self._duplicate_keys_of:
            spelt = self._register.spellings.of(payment.account)
            self._duplicate_keys_of[payment] = [duplicate_key(_to(payment, account)) for account in spelt]
        return self._duplicate_keys_of[payment]

    def _invoice_keys(self, payment: Payment) -> list[str]:
        if payment not in self._invoice_keys_of:
            related = self._register.related_accounts(payment) if payment.account else []
            self._invoice_keys_of[payment] = [key for each in related if (key := invoice_key(_to(payment, each)))]
        return self._invoice_keys_of[payment]


def _to(payment: Payment, account: str) -> Payment:
    return payment if account == payment.account else replace(payment, account=account)
