"""`countersign-hook`: holds a coding agent's tool call until it is approved.

A harness lets the call through when its hook crashes or is late. So this one answers in time, whatever happens.
"""

import itertools
import json
import os
import queue
import signal
import sys
import threading
from typing import Any, NoReturn

from countersign import arguments, calls
from countersign.clients import Client
from countersign.errors import Mismatch, NotRun, Pending, Refused
from countersign.gating import ACTION, Call
from countersign.results import JSON, Proposal, Status
from countersign.wire import Deadline, Flow

_BEFORE, _AFTER, _AFTER_ERROR = "PreToolUse", "PostToolUse", "PostToolUseFailure"
_SECONDS = "50"  # harnesses have waited as little as 60
_USAGE = """Reads a PreToolUse, PostToolUse or PostToolUseFailure event from standard input. It takes no arguments.
Set COUNTERSIGN_URL and COUNTERSIGN_TOKEN, and COUNTERSIGN_HOOK_TIMEOUT to fewer seconds than the harness waits."""


class _Exact(Call):
    """The coding agent can read the token. So what it files itself, with another directory, allows nothing."""

    takes_twin = False


def main() -> NoReturn:
    if sys.argv[1:]:
        print(_USAGE, file=sys.stderr)
        sys.exit(2)  # which a harness takes as a denial
    answers: queue.SimpleQueue[JSON] = queue.SimpleQueue()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: answers.put(_decision("deny", "The approval hook was interrupted.")))
    try:
        seconds = _seconds()
        threading.Thread(target=lambda: answers.put(_answer(seconds)), daemon=True).start()
        answer = answers.get(timeout=seconds)
    except queue.Empty:
        answer = _decision("deny", "The approval console did not answer in time. Try again later.")
    except Exception as error:
        answer = _decision("deny", str(error))
    print(json.dumps(answer), flush=True)
    os._exit(0)  # the other thread may be stuck in a read


def _seconds() -> float:
    given = os.environ.get("COUNTERSIGN_HOOK_TIMEOUT") or _SECONDS
    if not given.replace(".", "", 1).isdecimal() or not 0 < float(given) <= 86400:
        raise ValueError(f"COUNTERSIGN_HOOK_TIMEOUT is a number of seconds, up to a day, unlike {given!r}.")
    return float(given)


def _answer(seconds: float) -> JSON:
    deadline = Deadline(seconds - min(3, seconds / 4))  # leaves time to claim
    name = _BEFORE
    try:
        event = json.loads(sys.stdin.buffer.read())
        name = event.get("hook_event_name", _BEFORE)
        if not isinstance(event.get("tool_name"), str) or not isinstance(event.get("tool_input"), dict):
            raise ValueError("The event has no tool_name and tool_input.")
        with Client(patience=min(5, deadline.left)) as client:
            return client.drive(_report(event) if name in (_AFTER, _AFTER_ERROR) else _clear(event, deadline))
    except Pending as pending:
        return _decision("deny", f"{pending} Make exactly the same call again to go on waiting.")
    except NotRun as why:
        return _decision("deny", str(why))
    except BaseException as error:
        if name in (_AFTER, _AFTER_ERROR):
            return {"systemMessage": f"The outcome was not reported to the approval console: {error}"}
        if isinstance(error, Refused) and error.code == "stopped":
            return _decision("deny", f"Not run. {error}")
        return _decision("deny", f"Not run, as approval could not be checked. {error}")


def _clear(event: JSON, deadline: Deadline) -> Flow[JSON]:
    key, _ = yield from _history(event)
    details = calls.Details(rationale=event.get("cwd") and f"Working directory: {event['cwd']}")
    call = _Exact(event["tool_name"], event["tool_input"], key, run=event.get("session_id"))
    proposal, approved = yield from call.clear(details, deadline.left)
    if proposal.revision > 1 or not arguments.same(arguments.shown(approved), arguments.shown(event["tool_input"])):
        yield from calls.report(proposal, "failed", detail="Not run: this is not what the harness asked for.")
        raise Mismatch(f"What was approved is a revision, {proposal.summary}, not this call.")
    return _decision("allow", f"Approved: {proposal.review_url}")


def _report(event: JSON) -> Flow[JSON]:
    _, earlier = yield from _history(event)
    claimed = [each for each in earlier if each.next == "report"] or (yield from _claimed_elsewhere(event))
    if claimed and event["hook_event_name"] == _AFTER:
        yield from calls.report(claimed[-1], "succeeded")
    elif claimed and not event.get("is_interrupt"):
        yield from calls.report(claimed[-1], "failed", detail="The tool ended in an error. It may have acted in part.")
    return {}


def _claimed_elsewhere(event: JSON) -> Flow[list[Proposal]]:
    """After a `cd` the event names the new directory, so the call is known by its input, if no other has it."""
    call = arguments.shown({"tool": event["tool_name"], "arguments": event["tool_input"]})
    unreported, alike = (yield from calls.proposals(Status.EXECUTING, Status.INDETERMINATE)), []
    for each in unreported.proposals:
        if each.reply["action"] == ACTION and arguments.same((yield from calls.document(each))["parameters"], call):
            alike.append(each)
    return alike if len(alike) == 1 and not unreported.before else []


def _history(event: JSON) -> Flow[tuple[str, list[Proposal]]]:
    """The key of this call, and the spent proposals of identical calls in this session.

    A model's retry has a new call id. Leaving the id out lets the retry take up the proposal that still waits.
    """
    call: list[Any] = [event.get(part) for part in ("session_id", "cwd", "tool_name", "tool_input")]
    spent: list[Proposal] = []
    for number in itertools.count():
        found = yield from calls.find(key := arguments.key_of("hook", call, number))
        if found is None or found.undecided or found.status == Status.AUTHORIZED:
            break
        spent.append(found)
    return key, spent


def _decision(decision: str, reason: str) -> JSON:
    output = {"hookEventName": _BEFORE, "permissionDecision": decision, "permissionDecisionReason": reason}
    return {"hookSpecificOutput": output}
