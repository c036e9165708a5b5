"""Plain SQL for the few statements that run for every proposal, where the ORM costs more than the query."""

from collections.abc import Sequence
from functools import cache
from operator import itemgetter
from select import POLLIN, poll
from typing import Any

import orjson
import psycopg
from django.db import connections
from django.db.models import Model
from django.db.models.base import ModelState

# For the rest of a transaction. Planning a look-up by key costs as much as running it, so the plan is kept;
# and a plan made while a table was small must not scan it once it is large.
PLAN_ONCE = (
    "set_config('plan_cache_mode', 'force_generic_plan', true),"
    " set_config('enable_seqscan', 'off', true), set_config('jit', 'off', true)"
)


def rows(statement: str, *parameters: Any) -> list[tuple[Any, ...]]:
    """Runs a prepared statement, on Django's connection and so in Django's transaction."""
    database = connections["default"]
    if not database.connection:
        database.ensure_connection()
    with database.wrap_database_errors:
        cursor = psycopg.Cursor(database.connection).execute(statement.encode(), parameters, prepare=True, binary=True)
        return cursor.fetchall() if cursor.rownumber is not None else []


def drop_dead_connection() -> None:
    """An idle connection has something to read only if the server has hung up, so this takes no round trip."""
    database = connections["default"]
    if idle := database.connection:
        watch = poll()
        if not idle.closed:
            watch.register(idle.fileno(), POLLIN)
        if idle.closed or watch.poll(0):
            database.close()


def as_json(value: Any) -> str:
    """A whole batch as one parameter, so that one prepared statement serves every batch size."""
    return orjson.dumps(value, default=lambda raw: "\\x" + raw.hex()).decode()


def select[M: Model](model: type[M], tail: str, *parameters: Any) -> list[M]:
    """Instances from `SELECT … FROM the model's table AS t`, followed by `tail`."""
    return _instances(model, rows(f"SELECT {_fields(model)[1]} FROM {model._meta.db_table} t {tail}", *parameters))


def delete[M: Model](model: type[M], tail: str, *parameters: Any) -> list[M]:
    """The instances that `DELETE FROM the model's table AS t`, followed by `tail`, took away."""
    return _instances(
        model, rows(f"DELETE FROM {model._meta.db_table} t {tail} RETURNING {_fields(model)[1]}", *parameters)
    )


def insert(instances: Sequence[Model]) -> None:
    if instances:
        table = instances[0]._meta.db_table
        rows(
            f"INSERT INTO {table} SELECT * FROM json_populate_recordset(NULL::{table}, %s)",
            _records(instances),
        )


def update(instances: Sequence[Model]) -> None:
    if instances:
        meta = instances[0]._meta
        assignments = ", ".join(f'"{name}" = new."{name}"' for name in _fields(type(instances[0]))[0])
        rows(
            f"UPDATE {meta.db_table} t SET {assignments}"
            f" FROM json_populate_recordset(NULL::{meta.db_table}, %s) new"
            f" WHERE t.{meta.pk.column} = new.{meta.pk.column} AND t.{meta.pk.column} = ANY(%s)",
            _records(instances),
            [instance.pk for instance in instances],
        )


def lock(*names: str) -> None:
    """Waits for whoever holds these names, then holds them until the transaction ends."""
    rows(
        "SELECT pg_advisory_xact_lock(key) FROM (SELECT DISTINCT hashtextextended(name, 0) AS key"
        " FROM json_array_elements_text(%s) name ORDER BY key) keys",
        as_json(names),
    )


def limit_lock_waits(timeout: str) -> None:
    """For the rest of the session."""
    rows("SELECT set_config('lock_timeout', %s, false)", timeout)


def is_lock_timeout(error: BaseException) -> bool:
    return isinstance(error.__cause__, psycopg.errors.LockNotAvailable)


def _instances[M: Model](model: type[M], found: list[tuple[Any, ...]]) -> list[M]:
    """As unpickling makes them, since a model's constructor costs more than reading its row."""
    names, _ = _fields(model)
    instances = [model.__new__(model) for _ in found]
    for instance, row in zip(instances, found, strict=True):
        state = ModelState()
        state.adding, state.db = False, "default"
        instance.__dict__.update(zip(names, row, strict=True), _state=state)
    return instances


def _records(instances: Sequence[Model]) -> str:
    names, _ = _fields(type(instances[0]))
    values_of = itemgetter(*names)
    return as_json([dict(zip(names, values_of(instance.__dict__), strict=True)) for instance in instances])


@cache
def _fields(model: type[Model]) -> tuple[list[str], str]:
    names = [field.attname for field in model._meta.concrete_fields]
    return names, ", ".join(f't."{name}"' for name in names)
