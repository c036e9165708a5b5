"""Adds the hook to a harness's settings for this user and checks the result, or takes it out again."""

import argparse
import json
import math
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from countersign import hook
from countersign.clients import Client
from countersign.errors import CountersignError
from countersign.gating import ACTION
from countersign.install import codex
from countersign.install.layouts import LAYOUTS, Layout, folder, is_ours
from countersign.results import JSON

_MARGIN_SECONDS = 10  # that the harness waits longer than the hook


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser("countersign-hook", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    install = commands.add_parser("install", description="Set COUNTERSIGN_URL and COUNTERSIGN_TOKEN first.")
    install.add_argument("--all-tools", action="store_true", help="hold every tool call, and not just shell commands")
    for each in (install, commands.add_parser("uninstall")):
        each.add_argument("harness", choices=LAYOUTS)
    options = parser.parse_args(arguments)
    layout, connection = LAYOUTS[options.harness], folder("XDG_CONFIG_HOME", ".config") / "countersign"
    connection /= f"{options.harness}.json"
    try:
        if options.command == "install":
            _install(layout, connection, all_tools=options.all_tools)
        else:
            _uninstall(layout, connection)
    except (CountersignError, OSError, ValueError, subprocess.TimeoutExpired) as error:
        print(error, file=sys.stderr)
        return 1
    return 0


def _install(layout: Layout, connection: Path, *, all_tools: bool) -> None:
    if os.name != "posix":
        raise CountersignError("The hook is installed as a command for a POSIX shell. On Windows, use WSL.")
    path, seconds = layout.path(), math.ceil(hook.seconds_allowed()) + _MARGIN_SECONDS
    settings = _read(path, layout)
    if switch := _switched_off_by(settings):
        raise CountersignError(f"{switch} in {path} switches the hook off. Remove it, and install again.")
    with Client(patience=5) as client:
        if ACTION not in {each["name"] for each in client.actions()}:
            raise CountersignError(f"This agent may not propose {ACTION}. Grant it under Settings, Agents.")

    variables = {name: os.environ.get(name, "") for name in hook.VARIABLES}
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"):  # the hook runs in any folder
        variables[name] = variables[name] and str(Path(variables[name]).absolute())
    _write(connection, variables, mode=0o600)
    command = shlex.join([str(Path(sys.argv[0]).absolute()), hook.SETTINGS_OPTION, str(connection)])
    _check(command)
    _write(path, layout.with_hook(settings, command, seconds, all_tools=all_tools))
    print(f"Added the hook to {path}. The console's address and the token are in {connection}.")
    print(f"Checked: the hook starts, {client.settings.url} accepts its token, and it blocks what it cannot read.")
    if layout is LAYOUTS["codex"]:
        codex.trust(f"{command} || exit 2")
        print("Checked: Codex lists the hook as trusted and enabled.")
    print(f"Restart {layout.title}. Each {'tool call' if all_tools else 'shell command'} then goes to the console.")


def _uninstall(layout: Layout, connection: Path) -> None:
    settings = _read(path := layout.path(), layout)
    remaining = layout.without_hook(settings)
    if has_hook := remaining["hooks"] != settings.get("hooks", {}):
        _write(path, remaining)
    connection.unlink(missing_ok=True)
    print(f"Took the hook out of {path}. Restart {layout.title}." if has_hook else f"The hook is not in {path}.")


def _switched_off_by(settings: JSON) -> str:
    gemini = settings.get("hooksConfig", {})
    if settings.get("disableAllHooks"):
        return "disableAllHooks"
    if gemini.get("enabled") is False:
        return "hooksConfig.enabled"
    return "hooksConfig.disabled" if any(map(is_ours, gemini.get("disabled", []))) else ""


def _check(command: str) -> None:
    """Runs the hook as a harness would: through a shell, in another folder, and without our variables."""
    environment = {name: value for name, value in os.environ.items() if name not in hook.VARIABLES}
    for event, status in ((json.dumps({"hook_event_name": hook.CHECK_EVENT}), 0), ("no event", 2)):
        done = subprocess.run(
            command, shell=True, input=event, env=environment, cwd="/", capture_output=True, text=True, timeout=60
        )
        if done.returncode != status:
            raise CountersignError(f"Not installed: {command} ended with {done.returncode}. {done.stderr.strip()}")


def _read(path: Path, layout: Layout) -> JSON:
    try:
        settings: JSON = json.loads(path.read_text(encoding="utf-8-sig").strip() or "{}")
        layout.without_hook(settings)
        _switched_off_by(settings)
    except FileNotFoundError:
        return {}
    except ValueError as error:
        raise CountersignError(f"{path} is left as it was, as it is not JSON without comments: {error}.") from None
    except AttributeError, TypeError:
        raise CountersignError(f"{path} is left as it was, as its hooks are not in {layout.title}'s form.") from None
    return settings


def _write(path: Path, content: JSON, *, mode: int | None = None) -> None:
    """All of it or nothing. A link stays a link, and a file keeps its mode unless one is given."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        draft = Path(scratch, path.name)
        draft.write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
        draft.chmod(mode or (path.stat().st_mode if path.exists() else 0o600))
        draft.replace(path)
