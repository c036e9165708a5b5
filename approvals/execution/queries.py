"""The SQL that runs for every dispatch, or on every pass of a worker."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from django.utils import timezone

from approvals.execution.models import Dispatch, RestoreCheck
from approvals.gateway.queries import IS_AWAITED_AT
from approvals.identity import directory
from approvals.identity.directory import Directory
from approvals.proposals.models import Proposal, Queue
from approvals.proposals.queries import NO_ALARM, not_set_aside
from approvals.proposals.transaction import ProposalTransaction
from audit import sql

_READY_TO_SEND = "status = 'authorized' AND executor = %s AND due_at <= %s AND proposer <> ALL(%s) AND NOT %s"
_READY_TO_SEND += f" AND {not_set_aside(Queue.SEND)}"


def ready_to_send(executor: str, limit: int, *, awaited: bool = False) -> list[Proposal]:
    """The executor's proposals that are authorized, due and not frozen. If `awaited`, those that a caller waits for."""
    return _read(*_ready(executor, timezone.now(), directory.current(), awaited), limit=limit)


def lock_ready_to_send(tx: ProposalTransaction, executor: str, limit: int, *, awaited: bool = False) -> list[Proposal]:
    return tx.take(*_ready(executor, tx.now, tx.directory, awaited), order="due_at", limit=limit)


def _ready(executor: str, now: datetime, current: Directory, awaited: bool) -> tuple[str, *tuple[Any, ...]]:
    """The condition, and then its parameters."""
    parameters = executor, now, *_frozen(current)
    return (f"{_READY_TO_SEND} AND {IS_AWAITED_AT}", *parameters, now) if awaited else (_READY_TO_SEND, *parameters)


def lock_authorized(tx: ProposalTransaction, ids: list[str]) -> list[Proposal]:
    return tx.take("id = ANY(%s) AND status = 'authorized'", ids, order="due_at, id", limit=len(ids))


def due_for_retry(executor: str, limit: int) -> list[Proposal]:
    due = "id IN (SELECT proposal_id FROM execution_dispatch WHERE executor = %s AND due_at <= %s AND step = 'retry')"
    return _read(due, executor, timezone.now(), limit=limit)


def lock_with_due_dispatch(tx: ProposalTransaction, executor: str, limit: int) -> list[Proposal]:
    due = (
        "id = ANY(ARRAY(SELECT proposal_id FROM execution_dispatch WHERE executor = %s AND due_at <= %s"
        " AND NOT EXISTS (SELECT FROM audit_alarm WHERE subject = proposal_id)"
        f" AND {not_set_aside(Queue.FOLLOW_UP, 'execution_dispatch.proposal_id')} ORDER BY due_at LIMIT %s))"
    )
    return tx.take(due, executor, tx.now, limit, order="id", limit=limit)


def read_proposals(ids: list[str]) -> list[Proposal]:
    return _read("id = ANY(%s)", ids, limit=len(ids))


def not_locked(ids: list[str]) -> list[str]:
    """Call it outside a transaction, so that it keeps no lock itself."""
    statement = "SELECT id FROM proposals_proposal WHERE id = ANY(%s) FOR NO KEY UPDATE SKIP LOCKED"
    return [id for (id,) in sql.rows(statement, ids)]


def dispatches_of(ids: Iterable[str]) -> list[Dispatch]:
    return sql.select(Dispatch, "WHERE proposal_id = ANY(%s)", list(ids))


def logged_kinds(ids: Iterable[str]) -> list[tuple[str, str]]:
    """The subject and kind of every log entry about these proposals."""
    return sql.rows("SELECT subject, kind FROM audit_entry WHERE subject = ANY(%s)", list(ids))


def sent_before_restore(ids: Iterable[str]) -> list[str]:
    return [check.proposal for check in sql.select(RestoreCheck, "WHERE proposal = ANY(%s) AND was_sent", list(ids))]


def unknown_attempts(attempts: Iterable[tuple[str, int]]) -> list[str]:
    """Takes proposal ids with attempt numbers, and returns the ids of those that the database has no record of."""
    statement = """
        SELECT id FROM json_to_recordset(%s) AS attempt(id text, number integer)
        WHERE (SELECT true FROM execution_dispatch WHERE proposal_id = id AND attempts >= number) IS NULL
          AND (SELECT true FROM execution_doubt d WHERE d.proposal = id AND was_sent) IS NULL
    """
    return [id for (id,) in sql.rows(statement, sql.as_json([{"id": id, "number": n} for id, n in attempts]))]


def _read(condition: str, *parameters: Any, limit: int) -> list[Proposal]:
    """Without a lock, and leaving out those that raised an alarm."""
    return sql.select(Proposal, f"WHERE {condition} AND {NO_ALARM} ORDER BY due_at LIMIT {limit:d}", *parameters)


def _frozen(current: Directory) -> tuple[list[str], bool]:
    """The agents that are frozen, and whether everything is."""
    agents = [freeze.agent for freeze in current.freezes]
    return agents, "" in agents
