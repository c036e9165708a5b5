import os
import shutil
import tempfile
from pathlib import Path

import pytest

from approvals.demo import installers, programs
from approvals.demo.programs import ProgramMissing


def script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.parent.chmod(0o755)
    path.write_text(f"#!/bin/sh\nPATH=/usr/bin:/bin\n{body}\n")
    path.chmod(0o755)
    return path


def postgres(folder, version):
    for name in ("initdb", "postgres"):
        script(folder / name, f"echo '{name} (PostgreSQL) {version}'")
    return folder


@pytest.fixture
def machine(monkeypatch):
    """A machine with no programs. Not in tmp_path, which is closed to the user that root drops to."""
    root = Path(tempfile.mkdtemp(dir="/tmp")).resolve()
    root.chmod(0o755)
    monkeypatch.setenv("PATH", f"{root}/first:{root}/second")
    monkeypatch.delenv("COUNTERSIGN_POSTGRES_BIN", raising=False)
    monkeypatch.delenv("COUNTERSIGN_CHROMIUM", raising=False)
    monkeypatch.setattr(programs, "POSTGRES_PLACES", ())
    monkeypatch.setattr(programs, "CHROMIUM_PLACES", ())
    monkeypatch.setattr(installers, "tools", lambda: root / "tools")
    yield root
    shutil.rmtree(root)


@pytest.fixture
def conda(machine):
    built = postgres(machine / "built", "17.2")
    script(machine / "first/micromamba", f'umask 022; mkdir -p "$4" && cp -R {built} "$4/bin"')


def test_an_old_postgres_is_passed_over(machine):
    postgres(machine / "first", "14.9")
    new = postgres(machine / "second", "15.1")
    assert programs.postgres_bin() == new


def test_a_cluster_gets_its_own_version(machine):
    postgres(machine / "first", "17.2")
    own = postgres(machine / "second", "16.4")
    assert programs.postgres_bin(16) == own
    with pytest.raises(ProgramMissing, match="postgresql-15"):
        programs.postgres_bin(15)


def test_root_passes_over_a_build_that_others_cannot_reach(machine, monkeypatch):
    postgres(machine / "first", "17.2").chmod(0o700)
    reachable = postgres(machine / "second", "17.2")
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    assert programs.postgres_bin() == reachable


def test_a_setting_comes_first(machine, monkeypatch):
    postgres(machine / "first", "17.2")
    script(machine / "first/chromium", "echo Chromium 140.0")
    monkeypatch.setenv("COUNTERSIGN_POSTGRES_BIN", str(postgres(machine / "mine", "16.4")))
    monkeypatch.setenv("COUNTERSIGN_CHROMIUM", str(script(machine / "mine/browser", "echo Chromium 141.0")))
    assert programs.postgres_bin() == machine / "mine"
    assert programs.chromium() == machine / "mine/browser"


def test_a_chromium_that_does_not_run_is_passed_over(machine):
    script(machine / "first/chromium", "echo 'needs snap 2'; exit 1")
    chrome = script(machine / "first/google-chrome", "echo Google Chrome 140.0")
    assert programs.chromium() == chrome


@pytest.mark.usefixtures("conda")
def test_a_wrong_setting_installs_nothing(machine, monkeypatch, capfd):
    monkeypatch.setenv("COUNTERSIGN_POSTGRES_BIN", str(machine / "typo"))
    assert programs.main(["postgres"]) == 1
    assert "typo" in capfd.readouterr().err
    assert not (machine / "tools").exists()


@pytest.mark.usefixtures("conda")
def test_what_is_there_is_not_installed_again(machine):
    postgres(machine / "second", "15.1")
    assert programs.main(["postgres"]) == 0
    assert not (machine / "tools").exists()


@pytest.mark.usefixtures("conda")
@pytest.mark.parametrize("status", [0, 1], ids=["too old", "fails"])
def test_conda_forge_follows_the_systems_packages(machine, capfd, status):
    script(machine / "first/dnf", f'echo "dnf $*"; exit {status}')
    script(machine / "first/sudo", f"exec {machine}/first/dnf install -y postgresql-server")
    postgres(machine / "second", "13.1")
    assert programs.main(["postgres"]) == 0
    assert programs.postgres_bin() == machine / "tools/postgres-conda/bin"
    output = capfd.readouterr()
    assert "PostgreSQL is missing" in output.err
    assert "dnf install -y postgresql-server" in output.err
    assert output.out == ""


@pytest.mark.parametrize(("name", "package"), [("postgres", "postgresql-server"), ("chromium", "chromium")])
def test_when_nothing_works_it_names_the_command(machine, capfd, name, package):
    script(machine / "first/dnf", "exit 1")
    assert programs.main([name]) == 1
    assert f"dnf install {package}`" in capfd.readouterr().err
