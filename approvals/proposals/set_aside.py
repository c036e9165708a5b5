"""Keeps a queue going when the work on one proposal raises an error.

Queues are worked in batches. A batch that raises is rolled back and tried again in halves, until the proposal at fault
is alone. That one is set aside: people see it under Needs attention, and its queue passes over it for a minute.
"""

import logging
from collections.abc import Callable, Sequence
from datetime import timedelta

from django.db import InterfaceError, OperationalError
from django.db.models import F, QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from approvals.core import exceptions
from approvals.proposals.models import Proposal, Queue, SetAside
from approvals.proposals.transaction import ProposalTransaction
from audit.alarms import Tampered

logger = logging.getLogger(__name__)

RETRY_AFTER = timedelta(minutes=1)
_SHOWN_FOR = 10 * RETRY_AFTER  # one that has not failed again by then has gone through
# Errors of the database or the disk are no proposal's fault, and an alarm has its own way of stopping work.
_NOT_ITS_FAULT = (OperationalError, InterfaceError, OSError, exceptions.Unavailable, Tampered)


def run_batch[T](
    queue: Queue,
    take: Callable[[ProposalTransaction], list[Proposal]],
    handle: Callable[[ProposalTransaction, list[Proposal]], T],
    *,
    changes_authority: bool = False,
) -> list[T]:
    """Locks a batch with `take`, and gives it to `handle`. Returns what that gave for each transaction that committed.

    `take` must leave out what is set aside, with `queries.not_set_aside`.
    """
    results: list[T] = []
    taken: list[str] = []

    def attempt(only: Sequence[str] | None) -> None:
        with ProposalTransaction(changes_authority=changes_authority) as tx:
            proposals = [proposal for proposal in take(tx) if only is None or proposal.id in only]
            if not proposals:
                return
            taken[:] = [proposal.id for proposal in proposals]
            result = handle(tx, proposals)
        results.append(result)

    try:
        attempt(None)
    except Exception as error:
        if not taken:
            raise
        try:
            retry_in_halves(queue, [*taken], attempt, error)
        except _NOT_ITS_FAULT:
            if not results:  # otherwise the caller must hear of what was committed. The next round meets the error.
                raise
    return results


def retry_in_halves(
    queue: Queue, ids: Sequence[str], attempt: Callable[[Sequence[str]], None], error: Exception
) -> None:
    """For a batch on which `attempt` has raised `error`, leaving nothing behind."""
    if isinstance(error, _NOT_ITS_FAULT):
        raise error
    if len(ids) == 1:
        _set_aside(queue, ids[0], error)
        return
    for half in (ids[: len(ids) // 2], ids[len(ids) // 2 :]):
        try:
            attempt(half)
        except Exception as again:
            retry_in_halves(queue, half, attempt, again)


def _set_aside(queue: Queue, id: str, error: Exception) -> None:
    logger.error("Proposal %s was set aside by the queue %s", id, queue.value, exc_info=error)
    now = timezone.now()
    SetAside.objects.filter(failed_at__lt=now - _SHOWN_FOR).delete()
    details = {"error": type(error).__name__, "failed_at": now, "retry_at": Now() + RETRY_AFTER}
    SetAside.objects.update_or_create(proposal_id=id, queue=queue, defaults=details)


def current() -> QuerySet[SetAside]:
    """Those that failed lately, and have not moved on since."""
    recent = SetAside.objects.filter(failed_at__gte=timezone.now() - _SHOWN_FOR)
    return recent.filter(proposal__changed_at__lte=F("failed_at")).order_by("proposal__changed_at", "proposal", "queue")
