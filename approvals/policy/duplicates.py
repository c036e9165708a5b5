"""Paying one invoice twice. This check is built in, and no policy can take it away."""

import re
from collections.abc import Collection, Mapping

from approvals.actions import Payment
from approvals.policy import verdicts
from approvals.proposals.models import Proposal, status_in
from audit import keys, sql
from audit.proof.canonical import JSON
from audit.proof.statuses import FINAL

RULE = FACT = "duplicate"
NONE, OPEN, PAID = "none", "open", "paid"
# Assessments store the title and details, and replaying one compares them, so their wording is fixed.
_TITLE = "No other transfer has this account, amount, currency and reference"

_WORDS = re.compile(r"\d+|[^\W\d_]+")

# Two of each, as a revision has to pass over itself. The last are those that a restore made the database forget.
_NEWEST = f"""
    SELECT key, twin.* FROM json_array_elements_text(%s) key, LATERAL (
        (SELECT id, proposer, '{OPEN}', revised_at FROM proposals_proposal
         WHERE twin_key = key AND NOT {status_in(FINAL)} ORDER BY revised_at DESC LIMIT 2)
        UNION ALL
        (SELECT id, proposer, '{PAID}', revised_at FROM proposals_proposal
         WHERE twin_key = key AND (status = 'succeeded' OR self_reported) ORDER BY revised_at DESC LIMIT 1)
        UNION ALL
        (SELECT proposal, '', '{PAID}', NULL FROM execution_doubt WHERE twin_key = key LIMIT 2)
    ) twin ORDER BY 4, 5 DESC
"""


def duplicate_key(payment: Payment) -> str:
    """A reference counts as the same whatever its case, spacing and punctuation."""
    parts = payment.account, payment.amount, payment.currency, _WORDS.findall(payment.reference.casefold())
    return keys.stable_id("twin", *parts)[:32]


class DuplicateIndex:
    """The twins of some payments. Their payees' totals are locked, so no other twin is on its way."""

    def __init__(self, payments: Collection[Payment]) -> None:
        self._found: dict[str, list[tuple[str, str, str]]] = {}
        if payments:
            for key, id, proposer, state, _ in sql.rows(
                _NEWEST, sql.as_json([*{duplicate_key(each) for each in payments}])
            ):
                self._found.setdefault(key, []).append((id, proposer, state))

    def add(self, proposal: Proposal) -> None:
        if proposal.twin_key and not proposal.is_final:
            self._found.setdefault(proposal.twin_key, []).insert(0, (proposal.id, proposal.proposer, OPEN))

    def fact(self, payment: Payment, *, id: str, proposer: str) -> JSON:
        """Of several, the newest unresolved one: that is the one to name, so a replayed step names the wrong one."""
        for twin, its_proposer, state in self._found.get(duplicate_key(payment), ()):
            if twin != id:
                return {"value": state, "twin": twin, "own": its_proposer == proposer}
        return {"value": NONE}


def evaluate(parameters: JSON, facts: Mapping[str, JSON]) -> JSON | None:
    fact = facts.get(FACT, {})
    if fact.get("value") == NONE:
        return None
    if "value" not in fact:
        return verdicts.check_result(RULE, _TITLE, verdicts.NOT_EVALUABLE, "deny")
    if fact["value"] == PAID:
        return verdicts.check_result(
            RULE,
            _TITLE,
            verdicts.VIOLATED,
            "warn",
            "The same was already paid, or let out with only the agent's word that it failed.",
        )
    if "twin" in fact and parameters.get("duplicate_of") == fact["twin"]:
        detail = "The same is still unresolved. The agent says that both are to be paid."
        return verdicts.check_result(RULE, _TITLE, verdicts.VIOLATED, "warn", detail)
    detail = "Another agent's transfer is unresolved."
    if fact.get("own"):
        detail = f"Your proposal {fact['twin']} is unresolved. Wait for it or, to pay both, name it in duplicate_of."
    return verdicts.check_result(RULE, _TITLE, verdicts.VIOLATED, "deny", detail)
