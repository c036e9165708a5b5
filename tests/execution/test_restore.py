"""The database goes back to a backup, and the data folder stays."""

import pytest

from approvals.execution import restore as after_restore
from approvals.identity import directory
from audit import checkpoints, keys, tree
from audit.models import Alarm
from audit.proof import merkle
from audit.proof.notes import Checkpoint
from tests.support.clients import ok, refused, tool_call, transfer
from tests.support.console import executor, work
from tests.support.database import disconnect_all
from tests.support.target import DROP, NOT_RECEIVED, SUCCEEDED


@pytest.fixture
def backup(maintenance):
    """Takes a backup, and returns the function that restores it."""

    def copy(source, target):
        disconnect_all()
        maintenance.execute(f"DROP DATABASE IF EXISTS {target} WITH (FORCE)")
        maintenance.execute(f"CREATE DATABASE {target} TEMPLATE {source}")

    def take():
        copy("countersign", "backup")
        return lambda: copy("backup", "countersign")

    return take


def lift(console):
    return console.admin.ask("lift_freeze", freeze=directory.current().freezes[0].id)


def recover(console, bank):
    after_restore.freeze_if_restored()
    after_restore.look_up_open_proposals({"bank": bank})
    console.countersign(lift(console))


def test_nothing_is_noticed_without_a_restore(agent, reviewer, bank):
    reviewer.approve(agent.propose())
    work(bank)
    checkpoints.advance()
    after_restore.freeze_if_restored()
    assert not directory.current().freezes


def test_dispatch_is_frozen_until_all_is_looked_up_and_two_lift_the_freeze(
    console, agent, reviewer, bank, target, backup
):
    paid, withdrawn = agent.propose(), agent.propose()
    reviewer.approve(paid, withdrawn)
    restore = backup()
    ok(agent.act(withdrawn, "withdraw"))
    work(bank)
    restore()

    work(bank)  # even before anything has noticed
    after_restore.freeze_if_restored()
    target.on_look_up = DROP
    after_restore.look_up_open_proposals({"bank": bank})
    assert "still being checked" in lift(console).text

    target.on_look_up = NOT_RECEIVED
    after_restore.look_up_open_proposals({"bank": bank})
    console.countersign(lift(console))
    target.on_look_up = SUCCEEDED
    work(bank)
    assert (agent.status(paid), agent.status(withdrawn), len(target.orders)) == ("succeeded", "proposal", 1)
    assert "rejected, withdrawn or revised since" in reviewer.page(withdrawn)
    assert not Alarm.objects.exists()


def test_what_the_backup_never_knew_is_not_sent_again_when_it_is_proposed_again(
    console, agent, reviewer, bank, target, backup
):
    restore, bodies = backup(), {"paid": transfer(), "claimed": tool_call()}

    def propose_and_approve():
        proposals = [ok(agent.send(body, key), 201) for key, body in bodies.items()]
        reviewer.approve(*proposals)
        work(bank)
        return proposals

    paid, claimed = propose_and_approve()
    ok(agent.act(claimed, "claim", key="once"))
    restore()
    after_restore.freeze_if_restored()
    assert paid["id"] in reviewer.page("/execution")
    recover(console, bank)
    propose_and_approve()

    refused(agent.act(claimed, "claim", key="once"), 409, "not_authorized")
    assert (agent.status(paid), agent.status(claimed), len(target.orders)) == ("indeterminate", "indeterminate", 1)


def test_what_another_machine_sent_is_found_by_asking(console, agent, reviewer, bank, target, backup):
    reviewer.approve(proposal := agent.propose())
    restore = backup()
    agent.propose()
    checkpoints.advance()
    restore()
    target.on_look_up = SUCCEEDED
    recover(console, bank)
    work(bank)
    assert (agent.status(proposal), target.orders) == ("succeeded", [])


def test_a_retry_from_the_backup_is_not_made_again(console, agent, reviewer, bank, target, backup, later):
    reviewer.approve(proposal := agent.propose())
    target.on_order = (429, {})
    work(bank)
    restore = backup()
    target.on_order = SUCCEEDED
    later(seconds=5)
    work(bank)
    restore()  # before any checkpoint covered the retry

    work(bank)
    recover(console, bank)
    later(minutes=1)
    work(bank)
    assert (agent.status(proposal), len(target.orders)) == ("indeterminate", 2)


def test_what_was_stopped_since_the_backup_is_not_sent_to_a_target_that_deduplicates(
    console, agent, reviewer, target, backup, later
):
    bank, target.on_order = executor(target.url, deduplicates_for="1d"), (429, {})
    reviewer.approve(proposal := agent.propose())
    work(bank)
    restore = backup()
    reviewer.ask("stop_sending", proposal=proposal["id"])
    restore()
    recover(console, bank)
    for _ in range(3):
        later(minutes=1)
        work(bank)
    assert (agent.status(proposal), len(target.orders)) == ("indeterminate", 1)


def test_a_lost_revocation_is_noticed(console, reviewer, backup):
    restore = backup()
    console.admin.ask("remove_person", person=reviewer.id)
    restore()
    after_restore.freeze_if_restored()
    assert "revocations" in directory.current().freezes[0].reason


def test_the_log_goes_on_from_its_last_checkpoint(console, agent, bank, backup):
    agent.propose()
    restore = backup()
    agent.propose()
    key = keys.log_signer().verifier_key
    old = Checkpoint.open(checkpoints.advance(), key)
    restore()
    agent.propose(tool_call())  # a transfer would find its totals behind, until the worker has rebuilt them
    recover(console, bank)

    new = Checkpoint.open(checkpoints.advance(), key)
    proof = tree.hashes_of(merkle.consistency_spans(old.size, new.size))
    assert merkle.extends(new.root, new.size, old.root, old.size, proof)
    assert all(event.index is not None for event in console.events())
    assert "console.restored" in console.kinds()
