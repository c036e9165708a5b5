"""Requests that are served in one turn share their queries and their commit, though each view is written for one."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from django.db import OperationalError, connection
from greenlet import getcurrent, greenlet


class _Job(greenlet):
    key: Any


class BatchLoader[In, Out]:
    """Calls a function of many with one argument. It must be safe to call again.

    Within `take_turn`, the caller pauses until the other jobs have got this far, and one call serves them all.
    """

    def __init__(self, of_many: Callable[[Sequence[In]], Sequence[Out]], *, slow: bool = False) -> None:
        self._of_many, self.slow = of_many, slow

    def __call__(self, one: In) -> Out:
        job = getcurrent()
        if not isinstance(job, _Job) or not job.parent or connection.in_atomic_block:
            return self._of_many([one])[0]
        answer: Out = job.parent.switch((self, one))
        return answer

    def answers(self, many: Sequence[In]) -> list[tuple[Out | None, Exception | None]]:
        try:
            return [(answer, None) for answer in self._of_many(many)]
        except Exception as error:
            if len(many) == 1 or isinstance(error, OperationalError):
                return [(None, error)] * len(many)
        return [self.answers([one])[0] for one in many]  # so that what is wrong with one fails no other


def run_batch[Key, Out](jobs: Mapping[Key, Callable[[], Out]]) -> Iterator[dict[Key, Out]]:
    """Runs the jobs in this thread. Yields those that have ended each time before it serves the others."""
    paused: dict[BatchLoader[Any, Any], dict[_Job, Any]] = defaultdict(dict)
    ended: dict[Key, Out] = {}

    def note(job: _Job, said: Any) -> None:
        if job.dead:
            ended[job.key] = said
        else:
            together, argument = said
            paused[together][job] = argument

    for key, run in jobs.items():
        job = _Job(run)
        job.key = key
        note(job, job.switch())
    while paused:
        if ended:
            yield ended
            ended = {}
        together = min(paused, key=lambda each: each.slow)
        waiting = paused.pop(together)
        for job, (answer, error) in zip(waiting, together.answers([*waiting.values()]), strict=True):
            note(job, job.throw(error) if error else job.switch(answer))
    yield ended
