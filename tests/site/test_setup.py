"""bin/setup's choice of a Python, with stand-ins for the Pythons and their installers, and its use of the real uv."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.demo.test_programs import script

ROOT = Path(__file__).parents[2]
PINNED = (ROOT / ".python-version").read_text().strip()


def python(path, version):
    """Answers the script's questions, and ends the set-up when it is asked to make .venv."""
    return script(
        path,
        f"""case "$*" in
            *version_info*) echo {version} ;;
            *executable*) echo "$0" ;;
            --version) echo Python {version} ;;
            *) exit 1 ;;
        esac""",
    )


@pytest.fixture
def set_up(tmp_path):
    """On a machine with Python 3.15 alone."""
    (tmp_path / "checkout/bin").mkdir(parents=True)
    for name in ("bin/setup", ".python-version"):
        shutil.copy(ROOT / name, tmp_path / "checkout" / name)
    python(tmp_path / "bin/python3", "3.15")
    for name in ("cat", "dirname"):
        (tmp_path / "bin" / name).symlink_to(shutil.which(name))
    environment = {"PATH": str(tmp_path / "bin"), "HOME": str(tmp_path)}
    command = [tmp_path / "checkout/bin/setup", "demo"]
    return lambda: subprocess.run(command, env=environment, capture_output=True, text=True).stderr


@pytest.mark.parametrize("place", [f"bin/python{PINNED}", f".pyenv/versions/{PINNED}.1/bin/python"])
def test_an_old_venv_is_made_again_with_the_pinned_python(set_up, tmp_path, place):
    python(tmp_path / "checkout/.venv/bin/python", "3.11")
    script(tmp_path / "checkout/.venv/bin/uv", "exit 1")
    found = python(tmp_path / place, PINNED)
    assert set_up() == f"Making .venv with Python {PINNED} ({found}).\n"


def test_a_missing_python_is_installed_once(set_up, tmp_path):
    built = python(tmp_path / "built/python", PINNED)
    script(tmp_path / "bin/micromamba", f'mkdir -p "$4/bin" && cp {built} "$4/bin"')
    announced, made = set_up().splitlines()
    assert announced.startswith(f"Python {PINNED} is missing. Installing it from conda-forge")
    assert made.startswith(f"Making .venv with Python {PINNED} ")
    assert set_up().splitlines() == [made]


def test_when_no_installer_works_it_names_the_version(set_up, tmp_path):
    for name in ("micromamba", "uv"):
        script(tmp_path / "bin" / name, "exit 1")
    assert f"Countersign needs Python {PINNED}, which could not be found or installed." in set_up()


@pytest.mark.skipif(not Path(sys.executable).with_name("uv").exists(), reason="bin/setup has not installed uv")
def test_packages_come_from_the_index_in_pips_settings(tmp_path):
    (project := tmp_path / "index/example").mkdir(parents=True)
    with zipfile.ZipFile(wheel := project / "example-1-py3-none-any.whl", "w") as archive:
        archive.writestr("example-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: example\nVersion: 1\n")
        archive.writestr("example-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr("example-1.dist-info/RECORD", "")
    (project / "index.html").write_text(f'<a href="{wheel.name}">{wheel.name}</a>')
    (tmp_path / "pip.conf").write_text(f"[global]\nindex-url = {project.parent.as_uri()}\n")
    environment = {"PATH": os.defpath, "HOME": str(tmp_path), "PIP_CONFIG_FILE": str(tmp_path / "pip.conf")}
    options = ["--offline", f"--python={sys.executable}", f"--target={tmp_path / 'target'}", "example"]
    subprocess.run([sys.executable, ROOT / "bin/uv_pip_install.py", *options], env=environment, check=True)
    assert (tmp_path / "target/example-1.dist-info").is_dir()
