"""With the real git: each repository that is doubted does run a program for `git status` or `git diff`."""

import os
import subprocess

import pytest

from approvals.policy.shell import facts
from countersign import git_settings
from tests.client.support import PROGRAMS, fresh
from tests.client.test_hook import ask, run

REPOSITORY = "git init -q . && echo 1 > a && git add a && git -c user.name=A -c user.email=a@example.org commit -qm a"
MONITOR = 'git config core.fsmonitor "touch $RAN; false"'


@pytest.fixture
def shell(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", "/dev/null")
    monkeypatch.setenv("RAN", str(tmp_path / "ran"))

    def run_script(script):
        subprocess.run(script, shell=True, cwd=tmp_path, check=True, capture_output=True)

    run_script(REPOSITORY)
    return run_script


def only_reads(folder, command="git status", **more):
    arguments = git_settings.added_to({"cwd": str(folder), "tool_input": {"command": command, **more}})
    return facts.of_command(arguments)["shell.only_reads"].get("value", False)


@pytest.mark.parametrize(
    "change",
    [
        MONITOR,
        'git config diff.external "touch $RAN; true"',
        'git config filter.x.clean "touch $RAN; cat" && echo "a filter=x" > .gitattributes',
        'git config include.path ../more && git config -f more core.fsmonitor "touch $RAN; false"',
        "git config core.hooksPath src && echo 'touch $RAN' > src/post-index-change && chmod +x src/post-*",
        f"mkdir inner && cd inner && {REPOSITORY} && git -C .. add inner && {MONITOR}",
    ],
)
def test_a_repository_that_runs_a_program_makes_git_more_than_a_read(shell, tmp_path, change):
    shell("mkdir src && git remote add origin https://example.org/a.git && git config user.name A")
    assert only_reads(tmp_path / "src")
    shell(change)
    assert not only_reads(tmp_path / "src")
    assert not only_reads(tmp_path, "g'i't diff")
    assert not only_reads("/", working_directory=str(tmp_path))
    assert only_reads(tmp_path, "ls")
    assert not (tmp_path / "ran").exists()
    shell("touch -t 200101010000 a && git status && echo 2 > a && git diff")
    assert (tmp_path / "ran").exists()


def test_what_cannot_be_checked_is_no_read(shell, tmp_path):
    shell("git init -q --bare bare")
    assert not only_reads(tmp_path / "bare", "git log")
    assert not only_reads(tmp_path / "missing")


def test_the_reviewer_sees_the_setting_and_the_command_that_removes_it_is_reported(countersign, shell, tmp_path):
    shell(MONITOR)
    command = "git config --unset core.fsmonitor"
    event = {"session_id": fresh(), "cwd": str(tmp_path), "tool_name": "Bash", "tool_input": {"command": command}}
    path = PROGRAMS + os.pathsep + os.environ["PATH"]
    with countersign.reviewing() as seen:
        assert ask(event, PATH=path).startswith("allow")
    assert "core.fsmonitor" in countersign.client.document(seen[0])["parameters"]["arguments"]["git_settings"]
    shell(command)
    run(event, "PostToolUse", PATH=path)
    assert countersign.client.get(seen[0]).status == "succeeded"
