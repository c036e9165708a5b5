"""Find PostgreSQL and Chromium. `python -m approvals.demo.programs NAME...` installs what is missing."""

import os
import re
import shutil
import stat
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from approvals.demo import installers

OLDEST_POSTGRES = 15
POSTGRES_PLACES = (
    "usr/lib/postgresql/*/bin",
    "usr/pgsql-*/bin",
    "opt/homebrew/opt/postgresql*/bin",
    "usr/local/opt/postgresql*/bin",
    "home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
    "usr/local/pgsql/bin",
)
CHROMIUM_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
CHROMIUM_PLACES = (
    "usr/bin/chromium",
    "usr/bin/chromium-browser",
    "Applications/Chromium.app/Contents/MacOS/Chromium",
    "Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)


class ProgramMissing(Exception):
    pass


class WrongSetting(ProgramMissing):
    """The environment names a program that will not do, so installing another cannot help."""


def postgres_bin(major: int | None = None) -> Path:
    """The folder with `initdb` and `postgres`. An existing cluster needs its own `major` version."""
    wanted = f"PostgreSQL {major}" if major else f"PostgreSQL {OLDEST_POSTGRES} or newer"

    def fits(folder: Path) -> bool:
        if not os.access(folder / "initdb", os.X_OK) or (os.geteuid() == 0 and not _open_to_all(folder)):
            return False
        found = _major_version(folder / "postgres")
        return found == major if major else found >= OLDEST_POSTGRES

    if setting := os.environ.get("COUNTERSIGN_POSTGRES_BIN"):
        if fits(folder := Path(setting).resolve()):
            return folder
        raise WrongSetting(
            f"COUNTERSIGN_POSTGRES_BIN is {setting}, which has no initdb and postgres of {wanted} "
            "that an unprivileged user can run."
        )
    on_path = [Path(folder, "postgres").resolve().parent for folder in os.get_exec_path() if folder]
    usual = [folder for place in POSTGRES_PLACES for folder in sorted(Path("/").glob(place), reverse=True)]
    for folder in (*on_path, *usual, *sorted(installers.tools().glob("postgres-*/bin"))):
        if fits(folder):
            return folder
    if major:
        advice = f"This database was made with that version: install it (postgresql-{major} on Debian)"
    else:
        advice = f"Install them with `{installers.advice(installers.POSTGRES)}`"
    raise ProgramMissing(
        f"The server programs of {wanted} were not found. {advice}, "
        "or set COUNTERSIGN_POSTGRES_BIN to the folder that holds initdb and postgres."
    )


def chromium() -> Path:
    if setting := os.environ.get("COUNTERSIGN_CHROMIUM"):
        if (found := shutil.which(setting)) and _major_version(Path(found)):
            return Path(found).absolute()
        raise WrongSetting(f"COUNTERSIGN_CHROMIUM is {setting}, which does not run.")
    on_path = [Path(found).absolute() for name in CHROMIUM_NAMES if (found := shutil.which(name))]
    usual = [Path("/", place) for place in CHROMIUM_PLACES]
    for program in (*on_path, *usual, *installers.tools().glob("chromium-*/bin/chromium")):
        if _major_version(program):
            return program
    raise ProgramMissing(
        f"Chromium was not found. Install it with `{installers.advice(installers.CHROMIUM)}`, "
        "or set COUNTERSIGN_CHROMIUM to a Chromium or Chrome program."
    )


def _major_version(program: Path) -> int:
    """0 if the program does not run: some systems ship a stub, or a build whose libraries are gone."""
    try:
        answer = subprocess.run([program, "--version"], capture_output=True, check=True, timeout=60)
    except OSError, subprocess.SubprocessError:
        return 0
    number = re.search(rb"\d+", answer.stdout)
    return int(number[0]) if number else 0


def _open_to_all(folder: Path) -> bool:
    # Root runs the server as another user, who cannot reach a build inside root's home.
    return all(part.stat().st_mode & stat.S_IXOTH for part in (folder, *folder.parents))


def ensure(find: Callable[[], Path], package: installers.Package) -> Path:
    """Try each way of installing until `find` is satisfied: a system's package can be too old."""
    for source, install in installers.available(package):
        try:
            return find()
        except WrongSetting:
            raise
        except ProgramMissing:
            print(f"{package.title} is missing. Installing it from {source}.", file=sys.stderr)
        try:
            install()
        except (OSError, subprocess.CalledProcessError) as error:
            print(f"That failed: {error}", file=sys.stderr)
    return find()


def main(names: list[str]) -> int:
    known: dict[str, tuple[Callable[[], Path], installers.Package]] = {
        "postgres": (postgres_bin, installers.POSTGRES),
        "chromium": (chromium, installers.CHROMIUM),
    }
    if not names or set(names) - set(known):
        print("usage: python -m approvals.demo.programs [postgres] [chromium]", file=sys.stderr)
        return 2
    try:
        for name in names:
            ensure(*known[name])
    except ProgramMissing as error:
        print(error, file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
