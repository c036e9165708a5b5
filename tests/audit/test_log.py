import itertools
import json
from base64 import b64decode

import pytest
from django.core.management import call_command
from django.db import IntegrityError, connection, transaction

from approvals.proposals.models import Proposal
from audit import checkpoints
from audit.models import Alarm, Entry
from audit.proof import merkle
from audit.proof.notes import Checkpoint, VerifierKey
from audit.proof.statuses import INITIAL, Status, may_become
from tests.support.clients import ok, transfer
from tests.support.console import client, intruder


def checkpoint(console):
    return Checkpoint.open(client().get("/log/checkpoint").text, VerifierKey.parse(console.entrance["verifier_key"]))


def is_refused(cursor, *statement):
    try:
        with transaction.atomic():
            cursor.execute(*statement)
            transaction.set_rollback(True)
    except IntegrityError:
        return True
    return False


@pytest.mark.parametrize("table", ["audit_entry", "audit_leaf", "audit_content"])
@pytest.mark.parametrize("role", ["origin", "replica"])
def test_postgresql_refuses_to_change_the_record(console, table, role):
    column = "hashes" if table == "audit_leaf" else "raw"
    with connection.cursor() as cursor:
        cursor.execute(f"SET session_replication_role = {role}")
        for statement in (f"UPDATE {table} SET {column} = ''", f"DELETE FROM {table}", f"TRUNCATE {table} CASCADE"):
            assert is_refused(cursor, statement), statement


def test_postgresql_holds_the_same_status_table(agent):
    agent.propose()
    copy = "INSERT INTO proposals_proposal SELECT (json_populate_record(p, %s)).* FROM proposals_proposal p LIMIT 1"
    with connection.cursor() as cursor:
        for status in Status:
            assert is_refused(cursor, copy, [json.dumps({"id": status, "status": status})]) == (status not in INITIAL)
        cursor.execute("ALTER TABLE proposals_proposal DISABLE TRIGGER follow_status_table")
        for status in Status:
            cursor.execute(copy, [json.dumps({"id": status, "status": status})])
        cursor.execute("ALTER TABLE proposals_proposal ENABLE TRIGGER follow_status_table")
        for old, new in itertools.permutations(map(str, Status), 2):
            refused = is_refused(cursor, "UPDATE proposals_proposal SET status = %s WHERE id = %s", [new, old])
            assert refused != may_become(old, new), (old, new)


def test_a_change_whose_entry_cannot_be_written_does_not_happen(agent):
    with connection.cursor() as cursor:
        cursor.execute("ALTER TABLE audit_entry ADD CHECK (kind <> 'proposal.submitted')")
    with pytest.raises(Exception, match="500"):
        agent.send(transfer()).raise_for_status()
    assert not Proposal.objects.exists()


def test_the_checkpoint_covers_every_entry_and_only_grows(console, agent):
    old = checkpoint(console)
    for _ in range(5):
        agent.propose()
    new = checkpoint(console)

    tree = merkle.Frontier()
    for entry in Entry.objects.order_by("leaf__index"):
        tree.append(merkle.leaf_hash(bytes(entry.raw)))
    assert (new.size, new.root) == (old.size + 5, tree.root())
    proof = ok(client().get(f"/log/consistency?old={old.size}&new={new.size}"))["proof"]
    assert merkle.extends(new.root, new.size, old.root, old.size, [b64decode(node) for node in proof])
    assert client().get(f"/log/consistency?old=1&new={new.size + 1}").status_code == 422


def test_a_log_that_was_cut_back_is_never_signed_again(console, agent):
    signed = checkpoints.advance()
    with intruder("audit_leaf") as cursor:
        cursor.execute("DELETE FROM audit_leaf WHERE index > 3")
    agent.propose()

    assert client().get("/log/checkpoint").status_code == 409
    assert checkpoints.newest() == signed
    assert "shorter" in Alarm.objects.get().cause


def test_an_entry_that_the_console_did_not_write_is_not_signed(console):
    before = checkpoint(console)
    with intruder() as cursor:
        cursor.execute("INSERT INTO audit_pending (entries, hashes, seal) VALUES ('9999', sha256(''), '')")
    assert checkpoint(console) == before
    assert Alarm.objects.exists()


def test_the_migrations_match_the_models(console):
    call_command("makemigrations", check=True, dry_run=True, verbosity=0)
