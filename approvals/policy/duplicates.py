"""Finds the payment that another one repeats. duplicate_check.py says what follows from it."""

import re
from collections.abc import Collection
from dataclasses import replace

from approvals.actions import Payment
from approvals.policy import queries
from approvals.policy.duplicate_check import NONE, OPEN, PAID
from approvals.policy.spellings import Spellings
from approvals.proposals.models import Proposal
from audit import keys
from audit.proof.canonical import JSON

_WORDS = re.compile(r"\d+|[^\W\d_]+")


def duplicate_key(payment: Payment) -> str:
    """A reference counts as the same whatever its case, spacing and punctuation."""
    to = payment.account or payment.request_digest
    parts = to, payment.amount, payment.currency, _WORDS.findall(payment.reference.casefold())
    return keys.stable_id("twin", *parts)[:32]


class DuplicateIndex:
    """The duplicates of a batch of payments. The caller has locked their payees, so no other can be added meanwhile."""

    def __init__(self, payments: Collection[Payment], spellings: Spellings) -> None:
        self._spellings = spellings
        self._by_key: dict[str, list[queries.Duplicate]] = {}
        if payments:
            for duplicate in queries.newest_duplicates({key for each in payments for key in self._keys(each)}):
                self._by_key.setdefault(duplicate.key, []).append(duplicate)

    def add(self, proposal: Proposal) -> None:
        """Makes a new proposal count against the later ones of its batch."""
        if proposal.twin_key and not proposal.is_final:
            duplicate = queries.Duplicate(proposal.twin_key, proposal.id, proposal.proposer, False, proposal.revised_at)
            self._by_key.setdefault(duplicate.key, []).insert(0, duplicate)

    def fact(self, payment: Payment, *, id: str, proposer: str) -> JSON:
        """Names the newest open duplicate. A replayed request has an older one in duplicate_of, and so is denied."""
        found = [duplicate for key in self._keys(payment) for duplicate in self._by_key.get(key, ())]
        for duplicate in sorted(found, key=lambda each: (not each.is_paid, each.revised_at), reverse=True):
            if duplicate.id != id:
                state = PAID if duplicate.is_paid else OPEN
                return {"value": state, "twin": duplicate.id, "own": duplicate.proposer == proposer}
        return {"value": NONE}

    def _keys(self, payment: Payment) -> list[str]:
        return [duplicate_key(replace(payment, account=key)) for key in self._spellings.of(payment.account)]
