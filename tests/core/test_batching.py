import pytest
from django.db import OperationalError, transaction

from approvals.core.batching import BatchLoader, run_batch


def recording(calls, function, **options):
    def of_many(many):
        calls.append([*many])
        return [*map(function, many)]

    return BatchLoader(of_many, **options)


def catching(together, one):
    try:
        return together(one)
    except Exception as error:
        return type(error)


def test_a_turn_shares_each_call_and_gives_everyone_their_own_answer():
    calls = []
    double = recording(calls, lambda n: 2 * n)
    assert [*run_batch({n: lambda n=n: double(double(n)) for n in (1, 3)})] == [{1: 4, 3: 12}]
    assert double(5) == 10
    assert calls == [[1, 3], [2, 6], [5]]


def test_what_is_wrong_with_one_fails_no_other():
    divide = recording([], lambda n: 6 // n)
    assert [*run_batch({n: lambda n=n: catching(divide, n) for n in (2, 0, 3)})] == [{2: 3, 0: ZeroDivisionError, 3: 2}]


def test_a_database_that_is_down_is_asked_once():
    def down(_):
        raise OperationalError

    calls = []
    ask = recording(calls, down)
    assert [*run_batch({n: lambda n=n: catching(ask, n) for n in (1, 2)})] == [dict.fromkeys((1, 2), OperationalError)]
    assert calls == [[1, 2]]


def test_those_who_need_nothing_slow_are_answered_before_it_starts():
    calls = []
    slow, quick = recording(calls, str, slow=True), recording(calls, str)
    turn = run_batch({"a": lambda: quick(slow(1)), "b": lambda: quick(2)})
    assert (next(turn), calls) == ({"b": "2"}, [[2]])
    assert next(turn) == {"a": "1"}


@pytest.mark.usefixtures("console")
def test_no_one_joins_an_open_transaction():
    calls = []
    together = recording(calls, str)
    [*run_batch({n: transaction.atomic(lambda n=n: together(n)) for n in (1, 2)})]
    assert calls == [[1], [2]]
