"""Nothing is sent while the data folder is not the one that the database has been working with."""

import shutil

import pytest
from django.core.management import call_command
from django.test import override_settings

from approvals.execution import folder_check
from approvals.execution.models import FolderCounter
from audit.alarms import Tampered
from audit.log import record_alarms
from audit.models import Alarm
from tests.support.clients import refused, tool_call
from tests.support.console import work


@pytest.fixture
def approved(agent, reviewer, monkeypatch):
    monkeypatch.setattr(folder_check, "_LastCheck", type("LastCheck", (), {"number": 0, "at": 0.0}))
    folder_check.advance()
    folder_check.advance()
    reviewer.approve(proposal := agent.propose())
    return proposal


@pytest.fixture
def on_a_copy(approved, data, tmp_path):
    shutil.copytree(data, tmp_path / "copy", ignore=shutil.ignore_patterns("postgres"))
    return override_settings(DATA_DIR=tmp_path / "copy")


def alarms():
    record_alarms()
    return list(Alarm.objects.values_list("subject", flat=True))


def test_an_emptied_folder_stops_sending_and_claims_until_it_is_accepted(approved, agent, reviewer, bank, target, data):
    reviewer.approve(call := agent.propose(tool_call()))
    for path in data.iterdir():
        if path.is_file():
            path.unlink()
    with pytest.raises(Tampered):
        work(bank)
    refused(agent.act(call, "claim"), 409, "alarm")
    assert (alarms(), target.orders, agent.status(approved)) == (["data folder"], [], "authorized")
    call_command("clear_alarms", reason="The folder is lost")
    folder_check.advance()
    assert alarms() == []


def test_a_process_on_a_copy_stops_both_folders(on_a_copy, bank, target):
    with on_a_copy:
        folder_check.advance()  # it starts, and so far it might be a console that has moved
    with pytest.raises(Tampered):
        folder_check.advance()
    assert alarms() == ["data folder"]
    with on_a_copy, pytest.raises(Tampered):
        work(bank)
    with pytest.raises(Tampered):
        work(bank)
    assert target.orders == []


def test_a_copy_that_has_fallen_behind_cannot_start(on_a_copy):
    folder_check.advance()
    with on_a_copy, pytest.raises(Tampered):
        folder_check.advance()
    assert alarms() == ["data folder"]


def test_a_folder_that_was_moved_whole_carries_on(on_a_copy, bank, target):
    with on_a_copy:
        folder_check.advance()
        work(bank)
    assert (alarms(), len(target.orders)) == ([], 1)


def test_an_older_database_is_not_taken_for_another_folder(approved):
    FolderCounter.objects.update(number=1)
    folder_check.advance()
    assert (alarms(), FolderCounter.objects.get().number) == ([], 3)
