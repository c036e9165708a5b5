"""Locks dispatches together with their proposals, and saves them again."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from approvals.execution.models import Dispatch
from approvals.proposals import last_moves
from approvals.proposals.models import Proposal
from approvals.proposals.transaction import ProposalTransaction
from audit import sql
from audit.seals import intact


class Job(NamedTuple):
    proposal: Proposal
    dispatch: Dispatch  # guarded by the lock on its proposal


@contextmanager
def lock(ids: Iterable[str]) -> Iterator[list[Job]]:
    locked = sql.select(Proposal, "WHERE id = ANY(%s) ORDER BY id FOR NO KEY UPDATE", list(ids))
    proposals = last_moves.current(intact(locked))
    jobs = _with_dispatches(proposals)
    yield jobs
    _save(jobs)


@contextmanager
def lock_due(tx: ProposalTransaction, executor: str, limit: int) -> Iterator[list[Job]]:
    now = tx.now
    proposals = tx.take(
        "id = ANY(ARRAY(SELECT proposal_id FROM execution_dispatch WHERE executor = %s AND due_at <= %s"
        " AND NOT EXISTS (SELECT FROM audit_alarm WHERE subject = proposal_id) ORDER BY due_at LIMIT %s))",
        executor,
        now,
        limit,
        order="id",
        limit=limit,
    )
    # Read again under the lock: another worker may have had the job in between.
    jobs = [job for job in _with_dispatches(proposals) if job.dispatch.due_at and job.dispatch.due_at <= now]
    yield jobs
    _save(jobs)


def _with_dispatches(proposals: list[Proposal]) -> list[Job]:
    if not proposals:
        return []
    by_id = {proposal.id: proposal for proposal in proposals}
    dispatches = intact(sql.select(Dispatch, "WHERE proposal_id = ANY(%s)", list(by_id)))
    return [Job(by_id[dispatch.proposal_id], dispatch) for dispatch in dispatches]


def _save(jobs: list[Job]) -> None:
    for job in jobs:
        job.dispatch.reseal()
    sql.update([job.dispatch for job in jobs])
