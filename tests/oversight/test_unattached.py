import io

import pytest
from django.core.management import call_command

from approvals.intake import attachments
from approvals.intake.models import Attachment
from approvals.oversight import holds, indexing
from approvals.oversight.erasure.attachments import remove_unattached
from approvals.previews.models import Preview
from audit import checkpoints, tree
from audit.content import Contents
from audit.models import Alarm
from tests.support.clients import ok, transfer


def is_stored(upload):
    (contents := Contents()).fetch([upload["digest"]])
    return bool(contents.found)


def index():
    while tree.has_pending():
        checkpoints.advance()
    indexing.catch_up()


@pytest.mark.parametrize("indexed", [True, False])
def test_only_what_no_proposal_named_is_removed_after_seven_days(agent, later, indexed):
    attached, stray = (ok(agent.upload(raw), 201) for raw in (b"attached", b"stray"))
    agent.propose(transfer(attachments=[attached["id"]]))
    if indexed:
        index()
    later(days=6)
    remove_unattached()
    assert is_stored(stray)
    later(days=1)
    remove_unattached()

    assert (is_stored(attached), is_stored(stray)) == (True, False)
    assert [preview.digest for preview in Preview.objects.all()] == [attached["digest"]]
    assert "removed after 7 days" in agent.send(transfer(attachments=[stray["id"]])).text
    agent.propose(transfer(attachments=[attached["id"], ok(agent.upload(b"stray"), 201)["id"]]))
    index()
    call_command("verify_log", stdout=io.StringIO())
    assert not Alarm.objects.exists()


def test_bytes_stay_while_a_newer_upload_shares_them(agent, later):
    ok(agent.upload(b"same"), 201)
    later(days=7)
    newer = ok(agent.upload(b"same"), 201)
    remove_unattached()
    assert (Attachment.objects.get().id, is_stored(newer)) == (newer["id"], True)


@pytest.mark.parametrize("why", ["hold", "being submitted", "part of the record"])
def test_what_is_still_needed_stays(console, agent, later, why):
    fingerprint = agent.propose()["fingerprint"]
    upload = ok(agent.upload(Contents().raw(fingerprint, of="") if why == "part of the record" else b"file"), 201)
    later(days=8)
    if why == "hold":
        console.change(holds.place, console.agent_id, reason="An inquiry")
    if why == "being submitted":
        attachments.describe([upload["id"]], actor=console.agent_id)
    remove_unattached()
    assert is_stored(upload)
