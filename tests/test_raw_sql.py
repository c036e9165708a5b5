"""Raw SQL lives in each app's queries.py."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
MAY_HOLD_SQL = re.compile(
    r"""
    .*/(queries\.py|(queries|migrations)/.*)
    | audit/(sql|guards)\.py        # what queries and migrations are built from
    | approvals/site/listener\.py   # LISTEN, on a connection of its own
    | approvals/demo/.*             # runs before Django is set up, and has the sandbox bank's SQLite
    """,
    re.VERBOSE,
)
RUNS_SQL = re.compile(
    r"sql\.(rows|select|delete)|.*\.(cursor|execute|executemany)|.*objects.*\.(raw|extra)|(.*\.)?R(aw|un)SQL"
)
STATEMENT = re.compile(r"\s*(SELECT |INSERT INTO |UPDATE \S+ .*SET |DELETE FROM |WITH \w+ AS |WHERE )")


def lines_with_sql(source):
    for node in ast.walk(ast.parse(source)):
        runs_sql = isinstance(node, ast.Call) and RUNS_SQL.fullmatch(ast.unparse(node.func))
        is_statement = isinstance(node, ast.Constant) and STATEMENT.match(str(node.value))
        if runs_sql or is_statement:
            yield node.lineno


@pytest.mark.parametrize(
    "source",
    ["sql.rows(text)", "connection.cursor()", "Person.objects.raw(text)", "RawSQL(text, [])", 'f"SELECT {columns}"'],
)
def test_raw_sql_is_recognised(source):
    assert [*lines_with_sql(source)] == [1]


def test_raw_sql_is_only_in_queries_modules():
    found = {
        name: lines
        for package in ("approvals", "audit")
        for path in (ROOT / package).rglob("*.py")
        if not MAY_HOLD_SQL.fullmatch(name := path.relative_to(ROOT).as_posix())
        and (lines := sorted(set(lines_with_sql(path.read_text(encoding="utf-8")))))
    }
    assert found == {}, "Use the ORM, or queries.py."
