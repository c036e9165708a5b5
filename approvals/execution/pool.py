"""Makes one executor's calls. Each executor has threads of its own, so that a slow target holds up no other."""

import logging
import queue
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from approvals.execution import dispatch, queries
from approvals.execution.dispatch import Call
from approvals.execution.executors.base import Answer, Executor, Outcome
from approvals.proposals import set_aside
from approvals.proposals.models import Queue
from audit import sql

logger = logging.getLogger(__name__)

_SWEEP_SECONDS = 0.5
_BATCH_WAIT_SECONDS = 0.015  # for the other open calls, so that their answers share a transaction


class ExecutorPool:
    def __init__(self, name: str, executor: Executor) -> None:
        self.name, self._executor = name, executor
        self._threads = ThreadPoolExecutor(executor.calls_at_once, f"call-{name}")
        self._answers: queue.SimpleQueue[tuple[Call, Answer]] = queue.SimpleQueue()
        self._unrecorded: list[tuple[Call, Answer]] = []
        self._met_a_lock = False
        self.open_calls = 0
        self._woken, self._all_answered = threading.Event(), threading.Event()
        self._has_work = True
        self._next_sweep = 0.0

    def wake(self) -> None:
        self._has_work = True
        self._woken.set()

    def wait(self) -> None:
        self._woken.wait(_SWEEP_SECONDS)
        if self.open_calls:
            self._all_answered.wait(_BATCH_WAIT_SECONDS)
        self._all_answered.clear()
        self._woken.clear()

    def run_once(self) -> None:
        """Records the answers that have come, then begins as many calls as there is room for."""
        self.record_answers()
        if time.monotonic() >= self._next_sweep and self._free_slots():
            self._next_sweep = time.monotonic() + _SWEEP_SECONDS
            self._has_work = True  # the message that should have said so may have been lost
            # Half the slots at most, so that a backlog of look-ups does not keep new orders waiting.
            self._start(dispatch.start_follow_ups(self.name, self._executor, (self._free_slots() + 1) // 2))
        if self._has_work and self._free_slots():
            self._has_work = False
            calls, more = dispatch.start_first_attempts(self.name, self._executor, self._free_slots())
            self._start(calls)
            if more:
                self.wake()

    def record_answers(self) -> None:
        while not self._answers.empty():
            self._unrecorded.append(self._answers.get())
        keys = list({call.order.key: None for call, _ in self._unrecorded})
        if self._met_a_lock:  # those answers wait here for as long as it is held, and the others go on
            free = queries.not_locked(keys)
            keys, self._met_a_lock = free, len(free) < len(keys)
        if not keys:
            return
        try:
            self._record(keys)
        except Exception as error:
            self._met_a_lock |= sql.is_lock_timeout(error)
            # If the database is at fault this raises, and they are kept for the next try.
            set_aside.retry_in_halves(Queue.RECORD, keys, self._record, error)
            self._forget(keys)  # one that was set aside is looked up when its lease ends

    def _record(self, keys: Sequence[str]) -> None:
        dispatch.record_answers([(call, answer) for call, answer in self._unrecorded if call.order.key in keys])
        self._forget(keys)

    def _forget(self, keys: Sequence[str]) -> None:
        left = [(call, answer) for call, answer in self._unrecorded if call.order.key not in keys]
        self.open_calls -= len(self._unrecorded) - len(left)
        self._unrecorded = left

    def _free_slots(self) -> int:
        return self._executor.calls_at_once - self.open_calls

    def _start(self, calls: list[Call]) -> None:
        self.open_calls += len(calls)
        for call in calls:
            self._threads.submit(self._make_call, call)

    def _make_call(self, call: Call) -> None:
        try:
            answer = call.make(self._executor)
        except Exception:
            logger.exception("The executor %s failed on %s", self.name, call.order.key)
            answer = Answer(Outcome.UNKNOWN, "The executor failed during the call.")
        self._answers.put((call, answer))
        if self._answers.qsize() >= self.open_calls:
            self._all_answered.set()
        self._woken.set()
