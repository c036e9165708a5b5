"""Where each harness keeps its user's hooks, and how it writes one."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from countersign import harnesses
from countersign.results import JSON

_OURS = re.compile(r"(^|[/\s'\"])countersign-hook($|[\s'\"])")


@dataclass(frozen=True)
class Layout:
    title: str
    harness: harnesses.Harness
    shell_tool: str
    path: Callable[[], Path]
    before: Callable[[int], JSON]  # the options of the hook before a call, given the seconds that it may take
    is_flat: bool = False  # a hook holds its own matcher, and is in no group

    def with_hook(self, settings: JSON, command: str, seconds: int, *, all_tools: bool) -> JSON:
        """The settings with this hook in place of any earlier one of ours."""
        settings = self.without_hook(settings)
        hooks = settings.setdefault("hooks", {})
        matcher = {} if all_tools else {"matcher": self.shell_tool}
        entries = {self.harness.before: {"command": f"{command} || exit 2", **self.before(seconds)}}
        entries |= {event: {"command": command} for event in self.harness.after if self.harness.reports}
        for event, entry in entries.items():
            listed = entry if self.is_flat else {"hooks": [{"type": "command", **entry}]}
            hooks.setdefault(event, []).append(matcher | listed)
        return {"version": 1} | settings if self.is_flat else settings

    def without_hook(self, settings: JSON) -> JSON:
        hooks = dict(settings.get("hooks", {}))
        for event in hooks.keys() & {self.harness.before, *self.harness.after}:
            hooks[event] = [kept for entry in hooks[event] if (kept := _without_ours(entry))]
            if not hooks[event]:
                del hooks[event]
        return settings | {"hooks": hooks}


def is_ours(command: object) -> bool:
    return bool(_OURS.search(str(command)))


def _without_ours(entry: JSON) -> JSON | None:
    if "hooks" not in entry:
        return None if is_ours(entry.get("command")) else entry
    others = [hook for hook in entry["hooks"] if not is_ours(hook.get("command"))]
    return entry | {"hooks": others} if others else None


def folder(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / default).absolute()


LAYOUTS = {
    "claude-code": Layout(
        "Claude Code",
        harnesses.CLAUDE_CODE,
        "Bash",
        lambda: folder("CLAUDE_CONFIG_DIR", ".claude") / "settings.json",
        lambda seconds: {"timeout": seconds, "onFailure": "block"},
    ),
    "codex": Layout(
        "Codex",
        harnesses.CODEX,
        "Bash",
        lambda: folder("CODEX_HOME", ".codex") / "hooks.json",
        lambda seconds: {"timeout": seconds},
    ),
    "gemini-cli": Layout(
        "Gemini CLI",
        harnesses.GEMINI_CLI,
        "run_shell_command",
        lambda: folder("GEMINI_CLI_HOME", "") / ".gemini/settings.json",
        lambda seconds: {"timeout": seconds * 1000},
    ),
    "cursor": Layout(
        "Cursor",
        harnesses.CURSOR,
        "Shell",
        lambda: Path.home() / ".cursor/hooks.json",
        lambda seconds: {"timeout": seconds, "failClosed": True},
        is_flat=True,
    ),
}
