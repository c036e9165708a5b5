"""The `countersign` command: the commands that need no settings, then every manage.py command."""

import os
import sys
from importlib import import_module, metadata
from pathlib import Path

from approvals.site import child_processes, data_folder

_PYTHON = "3.14"
_HELP = """Countersign: an approval console for AI agents.

  countersign demo        run everything on this machine, with example proposals
  countersign init        set up a console for real use, and invite its founders
  countersign setup       export the set-up to a file, apply one, or test executors
  countersign policy      check, test or replay a policy file
  countersign serve       run the web server
  countersign worker      run the worker
  countersign doctor      look the installation over, and say what to mend
  countersign backup      write the database and the keys to one file
  countersign restore     bring a console back from that file
  countersign move_state  move what must outlive a restore to a bucket, for several machines
  countersign rotate      replace the log's key or the console's secret
  countersign verify      check an evidence bundle or a log export, offline
  countersign witness     check and cosign a console's checkpoints from another machine
  countersign help        list every other command

Add --help to a command for its options."""

_WITHOUT_SETTINGS = {
    "demo": "approvals.demo.supervisor",
    "verify": "approvals.verifier.command",
    "witness": "audit.commands.witness",
}


def main() -> None:
    if (running := f"{sys.version_info.major}.{sys.version_info.minor}") != _PYTHON:
        sys.exit(
            f"countersign: The console needs Python {_PYTHON}, and this is {running}. "
            f"Install it again with `uv tool install --python {_PYTHON}`, or with the pip of Python {_PYTHON}."
        )
    os.environ["DJANGO_SETTINGS_MODULE"] = "approvals.site.settings"
    if sys.platform == "linux":  # has granian's allocator hand memory back while the server is at rest
        os.environ.setdefault("_RJEM_MALLOC_CONF", "background_thread:true,dirty_decay_ms:2000")
    name, *arguments = sys.argv[1:] or ["--help"]
    if name in ("--help", "-h"):
        print(_HELP)
    elif name == "--version":
        print(metadata.version("countersign-console"))
    elif name in _WITHOUT_SETTINGS:
        sys.exit(import_module(_WITHOUT_SETTINGS[name]).main(arguments))
    else:
        _manage(name, arguments)


def _manage(name: str, arguments: list[str]) -> None:
    from django.core.exceptions import ImproperlyConfigured
    from django.core.management import execute_from_command_line
    from django.db import DatabaseError

    from approvals.operations import database_role
    from audit.file_locks import LockTimeout
    from audit.stores import StoreUnavailable

    child_processes.end_with_parent()
    try:
        if name == "init" and "--help" not in arguments:
            _prepare_folder(data_folder.default())
        import_module(os.environ["DJANGO_SETTINGS_MODULE"])
    except (ImproperlyConfigured, OSError) as error:
        sys.exit(f"countersign: {error}")
    try:
        execute_from_command_line(["countersign", name, *arguments])
    except (LockTimeout, StoreUnavailable) as error:
        sys.exit(f"countersign: {error}")
    except DatabaseError as error:
        if "--traceback" in arguments:
            raise
        sys.exit(f"countersign: {database_role.explain(error, database_role.NOT_THE_OWNER)}")


def _prepare_folder(directory: Path) -> None:
    """For `init`, before the settings read the secrets."""
    if (directory / data_folder.DEMO_LOCK).exists():
        sys.exit(
            f"countersign: A demo has run in {directory}, and a real console must not share its keys. "
            f"Nothing was changed. Set {data_folder.VARIABLE} to a new folder."
        )
    data_folder.make_secrets(directory)


if __name__ == "__main__":
    main()
