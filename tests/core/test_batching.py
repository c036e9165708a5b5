import asyncio
import threading

import pytest
from django.db import OperationalError, connection, transaction

from approvals.core import batching
from approvals.core.batching import BatchLoader, BatchQueue


def recording(calls, function, **options):
    def load_many(items):
        calls.append([*items])
        return [*map(function, items)]

    return BatchLoader(load_many, **options)


def in_one_batch(function, *items):
    """The result for each item, or the type of its error."""

    async def run():
        return await asyncio.gather(*map(BatchQueue(function, threads=1), items), return_exceptions=True)

    return [type(result) if isinstance(result, Exception) else result for result in asyncio.run(run())]


def test_a_batch_shares_each_call_and_gives_everyone_their_own_result():
    calls = []
    double = recording(calls, lambda n: 2 * n)
    assert in_one_batch(lambda n: double(double(n)), 1, 3) == [4, 12]
    assert double(5) == 10
    assert calls == [[1, 3], [2, 6], [5]]


def test_an_item_that_breaks_a_loader_fails_no_other():
    assert in_one_batch(recording([], lambda n: 6 // n), 2, 0, 3) == [3, ZeroDivisionError, 2]


def test_a_request_that_breaks_its_view_fails_no_other():
    load = BatchLoader(list)
    assert in_one_batch(lambda n: 6 // load(n), 2, 0, 3) == [3, ZeroDivisionError, 2]


def test_a_database_that_is_down_is_asked_once():
    def down(_):
        raise OperationalError

    calls = []
    assert in_one_batch(recording(calls, down), 1, 2) == [OperationalError, OperationalError]
    assert calls == [[1, 2]]


def test_those_who_need_nothing_slow_do_not_wait_for_it():
    answered = threading.Event()
    slow, quick = recording([], lambda _: answered.wait(30), slow=True), BatchLoader(list)
    queue = BatchQueue(lambda loader: loader("quick"), threads=1)

    async def run():
        first, second = queue(slow), queue(quick)
        assert await second == "quick"
        answered.set()
        assert await first is True

    asyncio.run(run())


@pytest.mark.usefixtures("console")
def test_no_one_joins_an_open_transaction():
    calls = []
    load = recording(calls, str)

    def view(n):
        with transaction.atomic():
            load(n)
        connection.close()

    assert in_one_batch(view, 1, 2) == [None, None]
    assert calls == [[1], [2]]


def test_requests_behind_stalled_batches_make_one_batch(monkeypatch):
    monkeypatch.setattr(batching, "_STALL_SECONDS", 0)
    answered, sizes = threading.Event(), []

    @BatchLoader
    def stalled_source(items):
        sizes.append(len(items))
        answered.wait(30)
        return items

    queue = BatchQueue(stalled_source, threads=6)

    async def run():
        futures = []
        for number in range(20):
            futures.append(queue(number))
            await asyncio.sleep(0.01)
        answered.set()
        return await asyncio.gather(*futures)

    assert asyncio.run(run()) == [*range(20)]
    assert len(sizes) <= 7
