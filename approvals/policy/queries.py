"""The raw SQL of this app. Its statements run for each batch of payments that is submitted."""

from collections.abc import Collection, Mapping
from datetime import datetime
from typing import NamedTuple

from approvals.policy.models import Payee
from approvals.proposals import money_moved
from approvals.proposals.models import Proposal, status_in
from audit import sql
from audit.proof.statuses import FINAL

# Two open ones are read, since one of them may be the proposal that is being revised.
# The branches on execution_doubt find payments that were sent and then lost from the database by a restore.
_DUPLICATES = f"""
    SELECT key, duplicate.* FROM json_array_elements_text(%s) key, LATERAL (
        (SELECT id, proposer, false, revised_at, amount, currency FROM proposals_proposal
         WHERE twin_key = key AND NOT {status_in(FINAL)} ORDER BY revised_at DESC LIMIT 2)
        UNION ALL
        (SELECT id, proposer, true, revised_at, amount, currency FROM proposals_proposal
         WHERE twin_key = key AND {money_moved.IS_POSSIBLE_THOUGH_FINAL_SQL} ORDER BY revised_at DESC LIMIT 1)
        UNION ALL
        (SELECT proposal, '', true, 'epoch', 0, '' FROM execution_doubt WHERE twin_key = key LIMIT 2)
    ) duplicate
    UNION ALL
    SELECT key, same_invoice.* FROM json_array_elements_text(%s) key, LATERAL (
        (SELECT id, proposer, {status_in(FINAL)}, revised_at, amount, currency FROM proposals_proposal
         WHERE invoice_key = key AND invoice_key <> ''
           AND (NOT {status_in(FINAL)} OR {money_moved.IS_POSSIBLE_THOUGH_FINAL_SQL})
         ORDER BY revised_at DESC LIMIT 2)
        UNION ALL
        (SELECT proposal, '', true, 'epoch', (payment::json ->> 'amount')::bigint, payment::json ->> 'currency'
         FROM execution_doubt WHERE invoice_key = key LIMIT 2)
    ) same_invoice
"""


class Duplicate(NamedTuple):
    key: str
    id: str
    proposer: str
    is_paid: bool
    revised_at: datetime
    amount: int
    currency: str


def newest_duplicates(keys: Collection[str], invoice_keys: Collection[str]) -> list[Duplicate]:
    """The newest few proposals with each duplicate key or invoice key that are open, or may have been paid."""
    return [Duplicate(*row) for row in sql.rows(_DUPLICATES, sql.as_json([*keys]), sql.as_json([*invoice_keys]))]


def related_payees(name_keys: Collection[str], accounts: Collection[str]) -> list[Payee]:
    """The register's entries under these names, and under the names that these accounts are registered to."""
    tail = "WHERE name_key = ANY(%s::text[] || ARRAY(SELECT name_key FROM policy_payee WHERE iban = ANY(%s)))"
    return sql.select(Payee, tail, [*name_keys], [*accounts])


def uk_ibans_ending_in(endings: Collection[str]) -> list[str]:
    """The UK IBANs in the register or in any proposal that end in one of these sort codes and account numbers."""
    matches = """WHERE iban LIKE 'GB%%' AND "right"(iban, 14) = ANY(%s)"""  # as the two indexes have it
    statement = f"SELECT iban FROM policy_payee {matches} UNION SELECT iban FROM proposals_proposal {matches}"
    return [iban for (iban,) in sql.rows(statement, [*endings], [*endings])]


def settled_payments(since_by_account: Mapping[str, datetime]) -> list[Proposal]:
    """For each account, at most one payment that was sent since that time, has settled and was not returned.

    An agent's own report does not count, as its claims can only tighten.
    """
    tail = f"""
        WHERE id IN (
            SELECT paid.id FROM json_to_recordset(%s) AS wanted(payee text, since timestamptz), LATERAL (
                SELECT id FROM proposals_proposal WHERE iban = payee AND {money_moved.IS_CERTAIN_SQL}
                AND NOT self_reported AND amount IS NOT NULL AND changed_at >= since AND sent_at >= since
                AND NOT EXISTS (SELECT FROM execution_dispatch WHERE proposal_id = id AND returned > 0) LIMIT 1
            ) paid
        )
    """
    wanted = [{"payee": account, "since": since.isoformat()} for account, since in since_by_account.items()]
    return sql.select(Proposal, tail, sql.as_json(wanted))
