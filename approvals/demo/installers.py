"""Ways to install a program. Standard library only: bin/setup uses this before there is a pip."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path


@dataclass(frozen=True)
class Package:
    name: str
    title: str
    system: dict[str, str]  # by package manager
    conda: str | None
    debian_programs: tuple[str, ...]


POSTGRES = Package(
    name="postgres",
    title="PostgreSQL",
    system={"apt-get": "postgresql", "dnf": "postgresql-server", "brew": "postgresql@17"},
    conda="postgresql>=15",
    debian_programs=("usr/lib/postgresql/*/bin/initdb", "usr/lib/postgresql/*/bin/postgres"),
)
CHROMIUM = Package(
    name="chromium",
    title="Chromium",
    system={"apt-get": "chromium", "dnf": "chromium", "brew": "google-chrome"},
    conda=None,
    debian_programs=("usr/lib/chromium/chromium",),
)

LAUNCHER = """#!/bin/sh
root={root}
export LD_LIBRARY_PATH={libraries}
[ -e /etc/fonts/fonts.conf ] || export FONTCONFIG_FILE="$root/fonts.conf"
exec "$root/{program}" "$@"
"""
FONTS = """<fontconfig>
<dir prefix="relative">usr/share/fonts</dir><cachedir prefix="xdg">fontconfig</cachedir>
</fontconfig>
"""


def tools() -> Path:
    """Where programs go that the system's package manager did not install."""
    if os.geteuid() == 0:
        return Path("/opt/countersign")
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share", "countersign")


def advice(package: Package) -> str:
    manager = _first(*package.system) or ("brew" if sys.platform == "darwin" else "apt-get")
    sudo = "" if manager == "brew" or os.geteuid() == 0 else "sudo "
    return f"{sudo}{manager} install {package.system[manager]}"


def available(package: Package) -> Iterator[tuple[str, Callable[[], None]]]:
    """The ways that this machine has, best first."""
    root = os.geteuid() == 0
    manager = _first(*package.system)
    if manager == "brew":
        yield "Homebrew", partial(_run, "brew", "install", package.system["brew"])
    elif manager and (root or shutil.which("sudo")):
        yield "the system's packages", partial(_from_system, manager, package.system[manager])
    if package.conda and (conda := _first("micromamba", "mamba", "conda")):
        prefix = tools() / f"{package.name}-conda"
        create = [conda, "create", "-qy", "-p", str(prefix), "--override-channels", "-c", "conda-forge"]
        yield f"conda-forge into {prefix}", partial(_run, *create, package.conda)
    if manager == "apt-get":
        prefix = tools() / f"{package.name}-debian"
        yield f"the system's packages, unpacked into {prefix}", partial(_from_debian, package, prefix)


def unpack_debian(name: str, root: Path) -> None:
    """Unpack a package, and the dependencies that the system lacks, without privileges."""
    with tempfile.TemporaryDirectory() as scratch:
        # Private lists: the system's may be empty or stale, and only root can update them.
        for folder in ("lists", "archives"):
            Path(scratch, folder, "partial").mkdir(parents=True)
        settings = [f"Dir::State::Lists={scratch}/lists", f"Dir::Cache={scratch}", "Debug::NoLocking=1"]
        options = ["-qq", *(word for setting in settings for word in ("-o", setting))]
        _run("apt-get", *options, "update")
        # Its own parts (postgresql-15, chromium-common) are wanted even if dpkg believes it has them.
        depends = subprocess.check_output(["apt-cache", *options, "depends", "--important", name], text=True)
        parts = re.findall(rf": ({re.escape(name)}-\S+)", depends)
        download = ["install", "--download-only", "--reinstall", "--no-install-recommends"]
        _run("apt-get", *options, *download, name, *parts)
        root.mkdir(parents=True, exist_ok=True)
        for archive in Path(scratch, "archives").glob("*.deb"):
            _run("dpkg-deb", "--extract", archive, root)


def _from_debian(package: Package, root: Path) -> None:
    unpack_debian(package.system["apt-get"], root)
    (root / "fonts.conf").write_text(FONTS)
    (root / "bin").mkdir(exist_ok=True)
    places = ("lib/*-linux-*", "usr/lib/*-linux-*", "usr/lib/*-linux-*/pulseaudio")
    libraries = shlex.quote(":".join(str(folder) for place in places for folder in root.glob(place)))
    for program in (found for pattern in package.debian_programs for found in root.glob(pattern)):
        launcher = root / "bin" / program.name
        inside = program.relative_to(root)
        launcher.write_text(LAUNCHER.format(root=shlex.quote(str(root)), libraries=libraries, program=inside))
        launcher.chmod(0o755)


def _from_system(manager: str, name: str) -> None:
    sudo = []
    if os.geteuid() != 0:
        # Nobody is there to type a password unless there is a terminal.
        sudo = ["sudo"] if os.isatty(0) else ["sudo", "-n"]
    if manager == "apt-get":
        apt = [*sudo, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
        _run(*apt, "update")
        _run(*apt, "install", "--no-install-recommends", name)
    else:
        _run(*sudo, manager, "install", "-y", name)


def _first(*programs: str) -> str | None:
    return next((program for program in programs if shutil.which(program)), None)


def _run(*command: str | Path) -> None:
    subprocess.run(command, check=True, stdout=2, umask=0o022)
