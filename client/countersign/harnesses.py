"""What each coding agent's harness calls its tool events, which answers it reads, and how it reports an outcome."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from countersign.results import JSON

type Outcome = Literal["succeeded", "failed"] | None  # None where the event does not say how the call ended


@dataclass(frozen=True)
class Harness:
    before: str  # the event that can block a call
    after: dict[str, Callable[[JSON], Outcome]]  # the events that follow a call, and how to read each
    allow: Callable[[str], JSON]
    deny: Callable[[str], JSON]
    session_field: str = "session_id"
    marker: str = "hook_event_name"  # a field that tells it from a later harness with the same event names
    reports: bool = True  # its events after a call can say how it ended


def _permission(decision: str, reason: str) -> JSON:
    output = {"hookEventName": "PreToolUse", "permissionDecision": decision, "permissionDecisionReason": reason}
    return {"hookSpecificOutput": output}


def _as_object(value: Any) -> JSON:
    return value if isinstance(value, dict) else {}


def _claude_result(event: JSON) -> Outcome:
    """For work in the background, the event comes as soon as the work has started."""
    response = _as_object(event.get("tool_response"))
    is_unfinished = any(response.get(field) for field in ("backgroundTaskId", "isAsync", "interrupted"))
    if is_unfinished or _asks_for_background(event):
        return None
    # It passes over an exit code that the last program may mean harmlessly, as of `make && grep …`, whoever gave it.
    return "failed" if response.get("returnCodeInterpretation") else "succeeded"


def _asks_for_background(event: JSON) -> bool:
    """A lone `&` counts even in quotes: when in doubt, no outcome is reported."""
    given = event["tool_input"]
    has_ampersand = re.search(r"(?<![&<>|])&(?![&>])", str(given.get("command")))
    return bool(has_ampersand or given.get("run_in_background") or given.get("is_background"))


def _failure(event: JSON) -> Outcome:
    return None if event.get("is_interrupt") or event.get("failure_type") == "timeout" else "failed"


def _gemini_result(event: JSON) -> Outcome:
    """A command's exit code is only in the text for the model, which leaves the line out when the code is 0."""
    response = _as_object(event.get("tool_response"))
    if response.get("error"):
        return "failed"
    if event["tool_name"] != "run_shell_command":
        return "succeeded" if "llmContent" in response else None
    text = str(response.get("llmContent"))
    if re.search(r"^Exit Code: -?[1-9]\d*\nProcess Group PGID: ", text, re.MULTILINE):
        return "failed"
    has_ended = re.search(r"^Process Group PGID: \d+$", text, re.MULTILINE)
    is_in_doubt = re.search(r"^(Exit Code: (?!0$)|Signal: |Background PIDs: )", text, re.MULTILINE)
    return "succeeded" if has_ended and not is_in_doubt else None


def _cursor_result(event: JSON) -> Outcome:
    try:
        output = _as_object(json.loads(event["tool_output"]))
    except KeyError, TypeError, ValueError:
        output = {}
    if output.get("isError") or output.get("exitCode"):
        return "failed"
    if _asks_for_background(event):
        return None
    return "succeeded" if event["tool_name"] != "Shell" or output.get("exitCode") == 0 else None


CODEX = Harness(
    before="PreToolUse",
    after={"PostToolUse": lambda event: None},  # it follows a failed command too, and has no exit code
    allow=lambda reason: {},  # Codex marks a hook that answers "allow" as failed
    deny=lambda reason: _permission("deny", reason),
    marker="turn_id",
    reports=False,
)
CLAUDE_CODE = Harness(
    before="PreToolUse",
    after={"PostToolUse": _claude_result, "PostToolUseFailure": _failure},
    allow=lambda reason: _permission("allow", reason),
    deny=lambda reason: _permission("deny", reason),
)
GEMINI_CLI = Harness(
    before="BeforeTool",
    after={"AfterTool": _gemini_result},
    allow=lambda reason: {"decision": "allow", "reason": reason},
    deny=lambda reason: {"decision": "deny", "reason": reason},
)
CURSOR = Harness(
    before="preToolUse",
    after={"postToolUse": _cursor_result, "postToolUseFailure": _failure},
    allow=lambda reason: {"permission": "allow"},
    deny=lambda reason: {"permission": "deny", "user_message": reason, "agent_message": reason},
    session_field="conversation_id",
)
HARNESSES = (CODEX, CLAUDE_CODE, GEMINI_CLI, CURSOR)


def sender_of(event: JSON) -> Harness:
    name = event["hook_event_name"]
    for harness in HARNESSES:
        if name in (harness.before, *harness.after) and harness.marker in event:
            return harness
    known = ", ".join(dict.fromkeys(each for harness in HARNESSES for each in (harness.before, *harness.after)))
    raise ValueError(f"countersign-hook does not know the event {name!r}. Set it up for one of {known}.")
