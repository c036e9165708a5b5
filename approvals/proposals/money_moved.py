"""Whether a proposal's money has moved, or may have. Budgets, totals, duplicates, figures and pages all ask here.

    succeeded                              it has moved
    any status that is not final           it may have, or may yet
    failed, by the agent's own report      it may have: the agent acted, and nobody else can tell
    any other final status                 it has not, and never will

What a restore made the database forget counts too: see `approvals.execution.lost_payments`.
"""

from approvals.proposals.models import Proposal
from audit.proof.statuses import Status

# The same two answers in SQL. The second has to match the index `proposal_paid_twin`.
IS_CERTAIN_SQL = "status = 'succeeded'"
IS_POSSIBLE_THOUGH_FINAL_SQL = f"({IS_CERTAIN_SQL} OR self_reported)"


def is_certain(status: str) -> bool:
    return status == Status.SUCCEEDED


def is_possible(proposal: Proposal) -> bool:
    return not proposal.is_final or is_certain(proposal.status) or proposal.self_reported
