"""A job is a proposal with its dispatch. These lock the pair, and save the dispatch on leaving the block."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from approvals.execution import queries
from approvals.execution.models import Dispatch
from approvals.proposals import last_moves
from approvals.proposals.models import Proposal
from approvals.proposals.queries import lock_proposals
from approvals.proposals.transaction import ProposalTransaction
from audit import sql
from audit.seals import intact


class Job(NamedTuple):
    proposal: Proposal
    dispatch: Dispatch  # guarded by the lock on its proposal


@contextmanager
def lock(ids: Iterable[str]) -> Iterator[list[Job]]:
    """Leaves out the proposals that have no dispatch, and those that were tampered with."""
    jobs = _with_dispatches(last_moves.current(intact(lock_proposals(list(ids)))))
    yield jobs
    _save(jobs)


@contextmanager
def still_due(tx: ProposalTransaction, proposals: list[Proposal]) -> Iterator[list[Job]]:
    """For the proposals that `queries.lock_with_due_dispatch` has locked."""
    # Read again under the lock: another worker may have had the job in between.
    jobs = [job for job in _with_dispatches(proposals) if job.dispatch.due_at and job.dispatch.due_at <= tx.now]
    yield jobs
    _save(jobs)


def _with_dispatches(proposals: list[Proposal]) -> list[Job]:
    if not proposals:
        return []
    by_id = {proposal.id: proposal for proposal in proposals}
    dispatches = intact(queries.dispatches_of(by_id))
    return [Job(by_id[dispatch.proposal_id], dispatch) for dispatch in dispatches]


def _save(jobs: list[Job]) -> None:
    for job in jobs:
        job.dispatch.reseal()
    sql.update([job.dispatch for job in jobs])
