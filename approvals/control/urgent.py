"""A freeze cannot wait for a slow or stuck transaction, so it has that transaction rolled back.

To the work that is rolled back this is a lost connection: a caller gets a 503, and the worker tries again.
"""

import logging
import threading

from django.db import connection

from approvals.control import queries
from approvals.proposals.transaction import ProposalTransaction

logger = logging.getLogger(__name__)

_PATIENCE_SECONDS = 0.75
_CHECK_EVERY_SECONDS = 0.2


class UrgentTransaction(ProposalTransaction):
    def __init__(self) -> None:
        super().__init__(changes_authority=True)

    def _begin(self) -> None:
        has_lock = threading.Event()
        threading.Thread(target=_end_blockers, args=(queries.mark_urgent(), has_lock), daemon=True).start()
        try:
            super()._begin()
        finally:
            has_lock.set()


def _end_blockers(pid: int, has_lock: threading.Event) -> None:
    """From another connection, so that the urgent transaction keeps its place in the lock's queue."""
    pause = _PATIENCE_SECONDS
    try:
        while not has_lock.wait(pause):
            if ended := queries.end_blockers_of(pid):
                logger.warning("Transactions rolled back to let a freeze through: %d", ended)
            pause = _CHECK_EVERY_SECONDS
    finally:
        connection.close()
