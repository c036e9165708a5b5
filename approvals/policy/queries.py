"""The raw SQL of this app. Its statements run for each batch of payments that is submitted."""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from approvals.policy.models import Payee
from approvals.proposals import money_moved
from approvals.proposals.models import status_in
from audit import sql
from audit.proof.statuses import FINAL

# Two open ones are read, since one of them may be the proposal that is being revised.
# The last branch finds payments that were sent and then lost from the database by a restore.
_DUPLICATES = f"""
    SELECT key, duplicate.* FROM json_array_elements_text(%s) key, LATERAL (
        (SELECT id, proposer, false, revised_at FROM proposals_proposal
         WHERE twin_key = key AND NOT {status_in(FINAL)} ORDER BY revised_at DESC LIMIT 2)
        UNION ALL
        (SELECT id, proposer, true, revised_at FROM proposals_proposal
         WHERE twin_key = key AND {money_moved.IS_POSSIBLE_THOUGH_FINAL_SQL} ORDER BY revised_at DESC LIMIT 1)
        UNION ALL
        (SELECT proposal, '', true, 'epoch' FROM execution_doubt WHERE twin_key = key LIMIT 2)
    ) duplicate ORDER BY 4, 5 DESC
"""


class Duplicate(NamedTuple):
    key: str
    id: str
    proposer: str
    is_paid: bool
    revised_at: datetime


def newest_duplicates(keys: Collection[str]) -> list[Duplicate]:
    """The newest few proposals with each duplicate key: open ones before paid ones, and then newest first."""
    return [Duplicate(*row) for row in sql.rows(_DUPLICATES, sql.as_json([*keys]))]


def related_payees(name_keys: Collection[str], accounts: Collection[str]) -> list[Payee]:
    """The register's entries under these names, and under the names that these accounts are registered to."""
    tail = "WHERE name_key = ANY(%s::text[] || ARRAY(SELECT name_key FROM policy_payee WHERE iban = ANY(%s)))"
    return sql.select(Payee, tail, [*name_keys], [*accounts])


def uk_ibans_ending_in(endings: Collection[str]) -> list[str]:
    """The UK IBANs in the register or in any proposal that end in one of these sort codes and account numbers."""
    matches = """WHERE iban LIKE 'GB%%' AND "right"(iban, 14) = ANY(%s)"""  # as the two indexes have it
    statement = f"SELECT iban FROM policy_payee {matches} UNION SELECT iban FROM proposals_proposal {matches}"
    return [iban for (iban,) in sql.rows(statement, [*endings], [*endings])]
