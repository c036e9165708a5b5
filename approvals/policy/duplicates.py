"""Paying one invoice twice. This check is built in, and no policy can take it away."""

import re
from collections.abc import Collection, Mapping

from approvals.actions import Payment
from approvals.policy import queries, verdicts
from approvals.proposals.models import Proposal
from audit import keys
from audit.proof.canonical import JSON

RULE = FACT = "duplicate"
NONE, OPEN, PAID = "none", "open", "paid"
# Assessments store the title and details, and replaying one compares them, so their wording is fixed.
_TITLE = "No other transfer has this account, amount, currency and reference"

_WORDS = re.compile(r"\d+|[^\W\d_]+")


def duplicate_key(payment: Payment) -> str:
    """A reference counts as the same whatever its case, spacing and punctuation."""
    parts = payment.account, payment.amount, payment.currency, _WORDS.findall(payment.reference.casefold())
    return keys.stable_id("twin", *parts)[:32]


class DuplicateIndex:
    """The duplicates of a batch of payments. The caller has locked their payees, so no other can be added meanwhile."""

    def __init__(self, payments: Collection[Payment]) -> None:
        self._by_key: dict[str, list[queries.Duplicate]] = {}
        if payments:
            for duplicate in queries.newest_duplicates({duplicate_key(payment) for payment in payments}):
                self._by_key.setdefault(duplicate.key, []).append(duplicate)

    def add(self, proposal: Proposal) -> None:
        """Makes a new proposal count against the later ones of its batch."""
        if proposal.twin_key and not proposal.is_final:
            duplicate = queries.Duplicate(proposal.twin_key, proposal.id, proposal.proposer, is_paid=False)
            self._by_key.setdefault(duplicate.key, []).insert(0, duplicate)

    def fact(self, payment: Payment, *, id: str, proposer: str) -> JSON:
        """Names the newest open duplicate. A replayed request has an older one in duplicate_of, and so is denied."""
        for duplicate in self._by_key.get(duplicate_key(payment), ()):
            if duplicate.id != id:
                state = PAID if duplicate.is_paid else OPEN
                return {"value": state, "twin": duplicate.id, "own": duplicate.proposer == proposer}
        return {"value": NONE}


def evaluate(parameters: JSON, facts: Mapping[str, JSON]) -> JSON | None:
    fact = facts.get(FACT, {})
    if fact.get("value") == NONE:
        return None
    if "value" not in fact:
        return verdicts.check_result(RULE, _TITLE, verdicts.NOT_EVALUABLE, "deny")
    if fact["value"] == PAID:
        detail = "The same was already paid, or let out with only the agent's word that it failed."
        return verdicts.check_result(RULE, _TITLE, verdicts.VIOLATED, "warn", detail)
    if "twin" in fact and parameters.get("duplicate_of") == fact["twin"]:
        detail = "The same is still unresolved. The agent says that both are to be paid."
        return verdicts.check_result(RULE, _TITLE, verdicts.VIOLATED, "warn", detail)
    detail = "Another agent's transfer is unresolved."
    if fact.get("own"):
        detail = f"Your proposal {fact['twin']} is unresolved. Wait for it or, to pay both, name it in duplicate_of."
    return verdicts.check_result(RULE, _TITLE, verdicts.VIOLATED, "deny", detail)
