"""Raw SQL for the queue of authorized changes, which each worker reads twice a second, and for urgent changes."""

from approvals.proposals.models import CONSOLE, Proposal, Queue
from approvals.proposals.queries import NO_ALARM, not_set_aside
from approvals.proposals.transaction import ProposalTransaction
from audit import sql
from audit.proof.targets import PERMISSION

_URGENT = "countersign: urgent"
_AUTHORIZED = (
    f"status = 'authorized' AND executor = '{CONSOLE}' AND action <> '{PERMISSION}' AND {not_set_aside(Queue.APPLY)}"
)


def authorized_change_ids() -> list[str]:
    statement = f"SELECT id FROM proposals_proposal t WHERE {_AUTHORIZED} AND {NO_ALARM} ORDER BY changed_at"
    return [id for (id,) in sql.rows(statement)]


def lock_authorized_change(tx: ProposalTransaction, id: str) -> list[Proposal]:
    """Empty if another worker has it, or it has moved on."""
    return tx.take(f"{_AUTHORIZED} AND id = %s", id, order="id", limit=1)


def mark_urgent() -> int:
    """Until this transaction ends. Returns the id of its server process."""
    return int(sql.rows("SELECT pg_backend_pid(), set_config('application_name', %s, true)", _URGENT)[0][0])


def end_blockers_of(pid: int) -> int:
    """Ends the sessions of our own role that an urgent transaction waits for. Another urgent one has a while longer."""
    statement = """
        SELECT pg_terminate_backend(blocker.pid) FROM pg_stat_activity waiter
        JOIN pg_stat_activity blocker ON blocker.pid = ANY(pg_blocking_pids(waiter.pid))
        WHERE waiter.pid = %s AND waiter.application_name = %s AND blocker.usename = session_user
          AND (blocker.application_name <> waiter.application_name OR blocker.xact_start < now() - interval '2 seconds')
    """
    return len(sql.rows(statement, pid, _URGENT))
