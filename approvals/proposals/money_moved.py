"""Whether a proposal's money has moved, or may have. Budgets, totals, duplicates, figures and pages all ask here.

    the bank shows the opposite of its status    as the bank shows: see `Proposal.booked_as_paid`
    succeeded                                    it has moved
    any status that is not final                 it may have, or may yet
    failed, by the agent's own report            it may have: the agent acted, and nobody else can tell
    any other final status                       it has not

What a restore made the database forget counts too: see `approvals.execution.lost_payments`.
"""

from approvals.proposals.models import Proposal
from audit.proof.statuses import Status

# The same two answers in SQL. The second has to imply the condition of the index `proposal_paid_twin`.
IS_CERTAIN_SQL = "((status = 'succeeded' OR booked_as_paid IS TRUE) AND booked_as_paid IS NOT FALSE)"
IS_POSSIBLE_THOUGH_FINAL_SQL = (
    "((status = 'succeeded' OR self_reported OR booked_as_paid) AND booked_as_paid IS NOT FALSE)"
)


def is_certain(status: str, booked_as_paid: bool | None = None) -> bool:
    return status == Status.SUCCEEDED if booked_as_paid is None else booked_as_paid


def is_possible(proposal: Proposal) -> bool:
    return not proposal.is_final or is_certain(proposal.status, proposal.booked_as_paid) or proposal.self_reported
