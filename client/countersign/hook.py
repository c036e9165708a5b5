"""`countersign-hook`: holds a coding agent's tool call until it is approved.

A harness lets the call through when its hook crashes or is late. So this one answers in time, whatever happens.
"""

import json
import os
import queue
import signal
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NoReturn

from countersign import arguments, calls, git_settings, harnesses
from countersign.errors import CountersignError, Mismatch, NotRun, Pending, Refused
from countersign.gating import ACTION, Call
from countersign.quick_client import QuickClient
from countersign.results import JSON, Proposal, Status
from countersign.wire import Deadline, Flow

_BLOCK = 2  # the exit status that every harness obeys, given a reason on standard error
_SECONDS = "50"  # harnesses have waited as little as 60
_LOOK_BACK = 8  # how many identical calls may run side by side, and each still be reported
_NEVER_TOLD = "It was let through. This harness does not say how a call ends."
_USAGE = """usage: countersign-hook install [--all-tools] {claude-code,codex,gemini-cli,cursor}
       countersign-hook uninstall {claude-code,codex,gemini-cli,cursor}
       countersign-hook [--settings FILE]

The last reads a harness's tool event from standard input. Set COUNTERSIGN_URL and COUNTERSIGN_TOKEN, and
COUNTERSIGN_HOOK_TIMEOUT to fewer seconds than the harness waits, or name the file in which install has put them."""

SETTINGS_OPTION = "--settings"
VARIABLES = ("COUNTERSIGN_URL", "COUNTERSIGN_TOKEN", "COUNTERSIGN_HOOK_TIMEOUT", "SSL_CERT_FILE", "SSL_CERT_DIR")
CHECK_EVENT = "CountersignCheck"  # from install, to see that the hook reaches the console


@dataclass(frozen=True)
class _Answer:
    output: JSON | None = None
    blocks_because: str = ""


class _Exact(Call):
    """The coding agent can read the token. So what it files itself, with another directory, allows nothing."""

    takes_twin = False


class _Hook:
    """The handling of one event. It can be asked for a refusal at any moment, even before the event is read."""

    def __init__(self) -> None:
        self._harness: harnesses.Harness | None = None
        self._has_run = False

    def answer(self, seconds: float) -> _Answer:
        deadline = Deadline(seconds - min(3, seconds / 4))  # leaves time to claim
        try:
            return self._handle(deadline)
        except Pending as pending:
            return self._block(f"{pending} Make exactly the same call again to go on waiting.")
        except NotRun as why:
            return self._block(str(why))
        except BaseException as error:
            if isinstance(error, Refused) and error.code == "stopped" and not self._has_run:
                return self._block(f"Not run. {error}")
            return self.give_up(str(error))

    def give_up(self, cause: str) -> _Answer:
        if self._has_run:  # a block would now only hide the tool's result from the model
            return _Answer({"systemMessage": f"The outcome was not reported to the approval console: {cause}"})
        return self._block(f"Not run, as approval could not be checked. {cause}")

    def _block(self, reason: str) -> _Answer:
        """An unknown harness gets no JSON: some read any object as the answer, whatever the exit status."""
        return _Answer(self._harness.deny(reason) if self._harness else None, reason)

    def _handle(self, deadline: Deadline) -> _Answer:
        event = json.loads(sys.stdin.buffer.read())
        if not isinstance(event, dict):
            raise ValueError("The event is not a JSON object.")
        name = event.setdefault("hook_event_name", harnesses.CLAUDE_CODE.before)
        if name == CHECK_EVENT:
            with QuickClient(patience=min(5, deadline.left)) as client:
                client.actions()
            return _Answer()
        self._harness = harness = harnesses.sender_of(event)
        self._has_run = name in harness.after
        if not isinstance(event.get("tool_name"), str) or not isinstance(event.get("tool_input"), dict):
            raise ValueError("The event has no tool_name and tool_input.")
        event["session_id"] = event.get(harness.session_field) or event.get("session_id")
        event["tool_input"] = git_settings.added_to(event)
        with QuickClient(patience=min(5, deadline.left)) as client:
            if not self._has_run:
                proposal = client.drive(_clear(event, deadline))
                if not harness.reports:
                    with suppress(CountersignError):  # the console then waits for a report, and comes to the same
                        client.drive(calls.report(proposal, "indeterminate", detail=_NEVER_TOLD))
                return _Answer(harness.allow(f"Approved: {proposal.review_url}"))
            client.drive(_report(event, harness.after[name](event)))
            return _Answer({})


def main() -> NoReturn:
    status, given = _BLOCK, sys.argv[1:]
    if given[:1] in (["install"], ["uninstall"]):
        from countersign.install import command

        sys.exit(command.main(given))
    try:
        if len(given) == 2 and given[0] == SETTINGS_OPTION:
            _load_settings(given[1])
            given = []
        answer = _Answer(blocks_because=_USAGE) if given else _answer_in_time()
        if answer.blocks_because:
            print(answer.blocks_because, file=sys.stderr, flush=True)
        if answer.output is not None:
            print(json.dumps(answer.output), flush=True)
        status = _BLOCK if answer.blocks_because else 0
    except BaseException as error:
        print(f"Not run, as the approval hook failed. {error}", file=sys.stderr, flush=True)
    finally:
        os._exit(status)  # the other thread may be stuck in a read


def _load_settings(path: str) -> None:
    """They win over the environment, which a project's settings can change."""
    with open(path, encoding="utf-8") as file:  # noqa: PTH123 (pathlib is slow to import)
        settings = json.load(file)
    for name in VARIABLES:
        if value := settings.get(name):
            os.environ[name] = value
        else:
            os.environ.pop(name, None)


def _answer_in_time() -> _Answer:
    hook, seconds = _Hook(), seconds_allowed()
    answers: queue.SimpleQueue[_Answer] = queue.SimpleQueue()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: answers.put(hook.give_up("The approval hook was interrupted.")))
    threading.Thread(target=lambda: answers.put(hook.answer(seconds)), daemon=True).start()
    try:
        return answers.get(timeout=seconds)
    except queue.Empty:
        return hook.give_up("The approval console did not answer in time. Try again later.")


def seconds_allowed() -> float:
    given = os.environ.get("COUNTERSIGN_HOOK_TIMEOUT") or _SECONDS
    if not given.replace(".", "", 1).isdecimal() or not 0 < float(given) <= 86400:
        raise ValueError(f"COUNTERSIGN_HOOK_TIMEOUT is a number of seconds, up to a day, unlike {given!r}.")
    return float(given)


def _clear(event: JSON, deadline: Deadline) -> Flow[Proposal]:
    key = _key(event, (yield from _count_spent(event)))
    details = calls.Details(rationale=event.get("cwd") and f"Working directory: {event['cwd']}")
    call = _Exact(event["tool_name"], event["tool_input"], key, run=event.get("session_id"))
    proposal, approved = yield from call.clear(details, deadline.left)
    if proposal.revision > 1 or not arguments.same(arguments.shown(approved), arguments.shown(event["tool_input"])):
        yield from calls.report(proposal, "failed", detail="Not run: this is not what the harness asked for.")
        raise Mismatch(f"What was approved is a revision, {proposal.summary}, not this call.")
    return proposal


def _report(event: JSON, outcome: harnesses.Outcome) -> Flow[None]:
    if outcome is None:  # the console marks the proposal indeterminate when no report comes
        return
    claimed = (yield from _claimed_here(event)) or (yield from _claimed_elsewhere(event))
    if claimed:
        detail = "The tool ended in an error. It may have acted in part." if outcome == "failed" else None
        yield from calls.report(claimed[-1], outcome, detail=detail)


def _claimed_here(event: JSON) -> Flow[list[Proposal]]:
    for number in reversed(range((yield from _count_spent(event)))[-_LOOK_BACK:]):
        found = yield from calls.find(_key(event, number))
        if found is not None and found.next == "report":
            return [found]
    return []


def _claimed_elsewhere(event: JSON) -> Flow[list[Proposal]]:
    """After a `cd` the event names the new directory, so the call is known by its input, if no other has it."""
    call = [event["tool_name"], git_settings.removed_from(arguments.shown(event["tool_input"]))]
    unreported, alike = (yield from calls.proposals(Status.EXECUTING, Status.INDETERMINATE)), []
    for each in unreported.proposals:
        if each.reply["action"] == ACTION:
            signed = (yield from calls.document(each))["parameters"]
            if arguments.same([signed["tool"], git_settings.removed_from(signed["arguments"])], call):
                alike.append(each)
    return alike if len(alike) == 1 and not unreported.before else []


def _key(event: JSON, number: int) -> str:
    """A model's retry has a new call id. Leaving the id out lets the retry take up the proposal that still waits."""
    call: list[Any] = [event.get(part) for part in ("session_id", "cwd", "tool_name", "tool_input")]
    return arguments.key_of("hook", call, number)


def _count_spent(event: JSON) -> Flow[int]:
    """How many identical calls this session has had decided. It doubles and bisects, as there may be hundreds."""
    low, high = 0, None  # all numbers below `low` are spent, and `high` is not
    while low != high:
        number = 2 * low if high is None else (low + high) // 2
        found = yield from calls.find(_key(event, number))
        if found is None or found.undecided or found.status == Status.AUTHORIZED:
            high = number
        else:
            low = number + 1
    return low
