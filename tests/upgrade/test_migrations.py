"""A migration does the same whichever release runs it, and the database agrees with today's code."""

import ast
import hashlib
from itertools import product
from pathlib import Path

import pytest
from django.core.management import call_command
from django.db import IntegrityError, connection

from approvals.identity import authority
from audit import guards
from audit.models import IdField
from audit.proof.statuses import FINAL, INITIAL, MAY_BECOME, UNSENT, Status

ROOT = Path(__file__).parents[2]
DIGESTS = Path(__file__).with_name("released-migrations.sha256").read_text().splitlines()
RELEASED = {path: digest for digest, path in map(str.split, DIGESTS)}
OUR_PACKAGES = ("approvals", "audit", "countersign")
FROZEN_HELPERS = {"audit.models.IdField", "audit.guards.trigger", "audit.guards.refuse", "audit.guards.watch_authority"}


def live_code_in(source):
    """The dotted names of our code that a module uses, other than the frozen helpers."""
    nodes = list(ast.walk(ast.parse(source)))
    imported = {}
    for node in nodes:
        if isinstance(node, ast.Import):
            for alias in node.names:
                top = alias.name.partition(".")[0]
                imported[alias.asname or top] = alias.name if alias.asname else top
        elif isinstance(node, ast.ImportFrom):
            module = "." * node.level + (node.module or "")
            imported |= {alias.asname or alias.name: f"{module}.{alias.name}" for alias in node.names}
    prefixes = {node.value for node in nodes if isinstance(node, ast.Attribute)}
    used = set()
    for node in nodes:
        if isinstance(node, ast.Name | ast.Attribute) and node not in prefixes:
            first, dot, rest = ast.unparse(node).partition(".")
            if first in imported:
                used.add(imported[first] + dot + rest)
    return {name for name in used if name.partition(".")[0] in ("", *OUR_PACKAGES)} - FROZEN_HELPERS


def test_released_migrations_are_unchanged():
    assert {path: hashlib.sha256((ROOT / path).read_bytes()).hexdigest() for path in RELEASED} == RELEASED


def test_new_migrations_use_no_live_code():
    paths = {str(path.relative_to(ROOT)) for top in OUR_PACKAGES for path in ROOT.glob(f"{top}/**/migrations/*.py")}
    assert paths > RELEASED.keys()
    uses = {path: live_code_in((ROOT / path).read_text()) for path in paths - RELEASED.keys()}
    assert {path: names for path, names in uses.items() if names} == {}


@pytest.mark.parametrize(
    ("source", "found"),
    [
        ("from audit.proof.statuses import FINAL\nsorted(FINAL)", {"audit.proof.statuses.FINAL"}),
        ("def run():\n from audit import keys as k\n k.mac()", {"audit.keys.mac"}),
        ("from ..models import Agent\nAgent", {"..models.Agent"}),
        ("from audit import guards\nguards.refuse('t'), guards.lifted('t')", {"audit.guards.lifted"}),
        ("import audit.models\naudit.models.IdField(), audit.models.Entry", {"audit.models.Entry"}),
    ],
)
def test_live_code_is_found_however_it_is_imported(source, found):
    assert live_code_in(source) == found


def test_the_frozen_helpers_are_unchanged():
    def created(name, definition):
        return [f"CREATE TRIGGER {name} {definition}", f"ALTER TABLE t ENABLE ALWAYS TRIGGER {name}"]

    assert guards.trigger("t", "x", "AFTER INSERT ON {table}").sql == created("x", "AFTER INSERT ON t")
    assert guards.refuse("t").sql == created(
        "refuse", "BEFORE UPDATE OR DELETE OR TRUNCATE ON t EXECUTE FUNCTION audit_refuse()"
    )
    assert guards.refuse("t", "DELETE").sql == created("refuse", "BEFORE DELETE ON t EXECUTE FUNCTION audit_refuse()")
    for watch in (guards.watch_authority, authority.watch):
        assert watch("t").sql == created(
            "changes_authority",
            "BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON t EXECUTE FUNCTION identity_change_authority()",
        )
    assert IdField().db_parameters(connection) == {"type": "TEXT", "check": None, "collation": "C"}
    assert IdField().deconstruct() == (None, "audit.models.IdField", [], {})


def test_the_models_need_no_new_migration(unfounded):
    call_command("makemigrations", check=True, dry_run=True)  # exits if they do


def test_the_trigger_follows_the_status_table(unfounded):
    def is_allowed(statement, *values):
        try:
            cursor.execute(statement, [*map(str, values)])
        except IntegrityError:
            return False
        assert cursor.rowcount == 1
        return True

    steps = list(product(Status, Status))
    with connection.cursor() as cursor:
        cursor.execute("CREATE TEMPORARY TABLE t (id text, status text, fingerprint text, assessment text)")
        cursor.executemany("INSERT INTO t VALUES (%s, %s, '', '')", [(f"{old} {new}", str(old)) for old, new in steps])
        cursor.execute(
            "CREATE TRIGGER t BEFORE INSERT OR UPDATE ON t"
            " FOR EACH ROW EXECUTE FUNCTION proposals_follow_status_table()"
        )
        first = {status for status in Status if is_allowed("INSERT INTO t (status) VALUES (%s)", status)}
        # A step from a status to itself is a revision, and so has another fingerprint.
        update = "UPDATE t SET status = %s, fingerprint = %s WHERE id = %s"
        allowed = {(a, b) for a, b in steps if is_allowed(update, b, "revised" if a == b else "", f"{a} {b}")}

    assert first == INITIAL
    assert allowed == {(old, new) for old in MAY_BECOME for new in MAY_BECOME[old]}


def test_the_partial_indexes_follow_the_status_table(unfounded):
    expected = {
        **dict.fromkeys(("inbox_open", "proposal_open", "proposal_open_twin"), set(Status) - FINAL),
        "proposal_closed": FINAL,
        "proposal_to_expire": UNSENT,
    }
    covered = {}
    with connection.cursor() as cursor:
        for index in expected:
            cursor.execute(
                "SELECT pg_get_expr(indpred, indrelid) FROM pg_index WHERE indexrelid = %s::regclass", [index]
            )
            [(condition,)] = cursor.fetchall()
            cursor.execute(f"SELECT status FROM unnest(%s::text[]) status WHERE {condition}", [[*map(str, Status)]])
            covered[index] = {status for (status,) in cursor.fetchall()}

    assert covered == expected
