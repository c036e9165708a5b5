"""Group commit. A lone request is served at once; those that arrive meanwhile share the next transaction."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Generic, TypeVar

from django.db import OperationalError

In = TypeVar("In")
Out = TypeVar("Out")


class Together(Generic[In, Out]):
    """Calls a function of many on behalf of threads that each have one. It must be safe to call again."""

    def __init__(self, of_many: Callable[[Sequence[In]], Sequence[Out]]) -> None:
        self._of_many = of_many
        self._waiting: list[tuple[In, Future[Out]]] = []
        self._busy = False
        self._turn = threading.Condition()

    def __call__(self, one: In) -> Out:
        result: Future[Out] = Future()
        with self._turn:
            self._waiting.append((one, result))
            self._turn.wait_for(lambda: result.done() or not self._busy)
            if result.done():
                return result.result()
            self._busy, batch, self._waiting = True, self._waiting, []
        try:
            self._serve(batch)
        finally:
            with self._turn:
                self._busy = False
                self._turn.notify_all()
        return result.result()

    def _serve(self, batch: list[tuple[In, Future[Out]]]) -> None:
        try:
            answers = self._of_many([one for one, _ in batch])
        except Exception as error:
            if len(batch) == 1 or isinstance(error, OperationalError):
                for _, result in batch:
                    result.set_exception(error)
            else:  # so that what is wrong with one fails no other
                for each in batch:
                    self._serve([each])
        else:
            for (_, result), answer in zip(batch, answers, strict=True):
                result.set_result(answer)
