"""All the work that must go on while the broker is down. It runs in threads, in each worker of the execution queue."""

import threading
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

from approvals.control import apply_changes
from approvals.execution import gate, restore, upgrade
from approvals.execution.executors.base import Executor
from approvals.execution.pool import ExecutorPool
from approvals.feed import changes
from approvals.gateway import watcher
from approvals.identity import authority
from approvals.operations import heartbeat
from approvals.permissions import activation
from approvals.proposals import expiry
from approvals.review import authorize
from approvals.site.worker.failures import run_logging_failure
from audit import checkpoints, tree

_OPEN_CALLS_SECONDS = 20  # how long a worker that stops waits for each executor


class Loop(NamedTuple):
    seconds: float  # between its rounds
    steps: list[Callable[[], object]]


def _loops(executors: Mapping[str, Executor]) -> list[Loop]:
    return [
        Loop(0.25, [_sequence_log]),
        Loop(
            0.5,
            [apply_changes.apply_authorized, expiry.expire_overdue, gate.mark_unreported, authorize.authorize_funded],
        ),
        Loop(0.5, [changes.assign_all_positions]),  # wakes the agents that wait on their feed for an authorization
        Loop(1, [restore.freeze_if_restored, partial(restore.look_up_open_proposals, executors)]),
        Loop(1, [activation.activate_authorized]),  # by itself, as it may wait for a fact source
        Loop(1, [authority.confirm_provisional_seal]),
        Loop(heartbeat.EVERY_SECONDS, [heartbeat.beat]),
    ]


def _sequence_log() -> None:
    while tree.has_pending():
        checkpoints.advance()
        time.sleep(0.2)


class ExecutionLoops:
    """A thread for each loop above, and one that dispatches for each executor."""

    def __init__(self, executors: Mapping[str, Executor]) -> None:
        self._loops = _loops(executors)
        self._pools = [ExecutorPool(name, executor) for name, executor in executors.items()]
        self._dispatchers = [threading.Thread(target=self._dispatch, args=(pool,), daemon=True) for pool in self._pools]
        self._stopping = threading.Event()
        self._watchers = [watcher.Watcher(name, each) for name, each in executors.items() if each.is_gateway]
        if self._watchers:
            pools = {pool.name: pool for pool in self._pools}
            self._loops.append(Loop(0.5, [partial(watcher.wake_on_calls, pools, self._stopping)]))

    def start(self) -> None:
        run_logging_failure(restore.freeze_if_restored)
        run_logging_failure(upgrade.catch_up)  # `migrate` leaves it undone on a restored database
        for dispatcher in self._dispatchers:
            dispatcher.start()
        for loop in self._loops:
            threading.Thread(target=self._repeat, args=(loop,), daemon=True).start()
        for each in self._watchers:
            threading.Thread(target=self._watch, args=(each,), daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()
        self.wake()
        for dispatcher in self._dispatchers:
            dispatcher.join(_OPEN_CALLS_SECONDS)
        for each in self._watchers:
            each.executor.sessions.close()

    def wake(self, **_: Any) -> None:
        for pool in self._pools:
            pool.wake()

    def _dispatch(self, pool: ExecutorPool) -> None:
        while not self._stopping.is_set():
            run_logging_failure(pool.run_once)
            pool.wait()
        while pool.open_calls:
            pool.wait()
            run_logging_failure(pool.record_answers)

    def _watch(self, gateway: watcher.Watcher) -> None:
        while not self._stopping.wait(0.2):
            run_logging_failure(gateway.run_once)
            gateway.wait()

    def _repeat(self, loop: Loop) -> None:
        while not self._stopping.wait(loop.seconds):
            for step in loop.steps:
                run_logging_failure(step)
