"""The worker process: Celery's worker and beat for its queues, and the execution loops if that queue is among them."""

import threading
import warnings
from collections.abc import Callable, Collection
from typing import Any

from celery import signals
from celery.exceptions import SecurityWarning

from approvals.proposals.transaction import work_arrived
from approvals.site.celery import WAKE, app
from approvals.site.worker.beat import DatabaseScheduler
from approvals.site.worker.loops import ExecutionLoops
from approvals.site.worker.pool import QueuePool


def run(consumed: Collection[str], loops: ExecutionLoops | None, on_ready: Callable[[], None]) -> None:
    @app.task(name=WAKE)
    def wake() -> None:
        if loops:
            loops.wake()

    def start_beat(sender: Any, **_: Any) -> None:
        """Only now do the queues exist."""
        beat = DatabaseScheduler(app, consumed, sender.pool)
        threading.Thread(target=beat.run_forever, name="beat", daemon=True).start()
        on_ready()

    signals.worker_ready.connect(start_beat, weak=False)
    signals.setup_logging.connect(lambda **_: None, weak=False)  # keeps Django's
    warnings.filterwarnings("ignore", category=SecurityWarning)  # about pickle as root; messages are JSON
    worker = app.Worker(
        queues=list(consumed),
        pool_cls=QueuePool,
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    if loops:
        work_arrived.connect(loops.wake)
        loops.start()
    try:
        worker.start()
    finally:
        if loops:
            loops.stop()
