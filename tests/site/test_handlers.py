import asyncio
import threading
from types import SimpleNamespace

from approvals.core.batching import BatchLoader
from approvals.site import handlers


def served_by(handle):
    return handlers.BatchQueue(SimpleNamespace(handle=handle), at_once=6)


def test_a_request_that_breaks_its_handler_fails_no_other():
    shared = BatchLoader(list)
    served = served_by(lambda number, _: 6 // shared(number))

    async def ask():
        return await asyncio.gather(*(served.respond(number, None) for number in (2, 0, 3)), return_exceptions=True)

    first, broken, last = asyncio.run(ask())
    assert (first, type(broken), last) == (3, ZeroDivisionError, 2)


def test_requests_behind_stalled_turns_make_one_turn(monkeypatch):
    monkeypatch.setattr(handlers, "_PATIENCE_SECONDS", 0)
    answered, sizes = threading.Event(), []

    def stall(many):
        sizes.append(len(many))
        answered.wait(30)
        return many

    source = BatchLoader(stall)
    served = served_by(lambda number, _: source(number))

    async def ask():
        answers = []
        for number in range(20):
            answers.append(served.respond(number, None))
            await asyncio.sleep(0.01)
        answered.set()
        return await asyncio.gather(*answers)

    assert asyncio.run(ask()) == [*range(20)]
    assert len(sizes) <= 7
