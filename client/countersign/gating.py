"""Runs a function once, on the approved arguments. The decorator and every adapter come through here."""

import copy
import inspect
import json
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from countersign import arguments, calls
from countersign.clients import AsyncClient, Client, Settings
from countersign.errors import CountersignError, Mismatch, Refused, not_run
from countersign.results import JSON, Proposal, Status
from countersign.wire import Deadline, Flow, Pause

if TYPE_CHECKING:
    import logging

ACTION = "tool.call"

_LONGEST_RUN_NAME = 200
_context: ContextVar[calls.Details] = ContextVar("countersign")


def _logger() -> logging.Logger:
    """Imported on first use, as the hook starts anew for each command and an allowed one logs nothing."""
    import logging

    return logging.getLogger("countersign")


class Options(TypedDict, total=False):
    client: Client | AsyncClient | None  # by default, the one that the environment names
    timeout: float | None  # how long a call waits for a decision; None is until the proposal expires
    fails_on: tuple[type[Exception], ...]  # the exceptions which mean that nothing happened
    details: calls.Details


@contextmanager
def context(**details: Unpack[calls.Details]) -> Iterator[None]:
    """Gives these details, such as the run, profile and sources, to each gated call that is made inside it."""
    token = _context.set(_context.get(calls.Details()) | details)
    try:
        yield
    finally:
        _context.reset(token)


class Call:
    """One call of a tool. It keeps a copy of the arguments, so nothing can change them while reviewers read."""

    takes_twin = True

    def __init__(
        self, tool: str, given: Mapping[str, Any], key: str | None, *, run: str | None = None, adopts: bool = False
    ) -> None:
        """With `adopts`, the key stands for all that the model said, and a replay takes up what was proposed then."""
        self.revision_notice = ""  # for the model, once it turns out that other arguments were approved
        arguments.shown(given)  # says what cannot be shown, where copying would only say what cannot be pickled
        self.tool, self.key, self._adopts = tool, key, adopts
        self._own = copy.deepcopy(dict(given))
        self._run = arguments.key_of(run) if run and len(run) > _LONGEST_RUN_NAME else run or None

    def propose(self, details: calls.Details) -> Flow[Proposal]:
        if self._adopts and self.key and (earlier := (yield from calls.find(self.key))) is not None:
            return earlier
        parameters = {"tool": self.tool, "arguments": arguments.shown(self._own)}
        details = calls.Details(run=self._run) | details | _context.get(calls.Details())
        try:
            proposal = yield from calls.propose(ACTION, parameters, key=self.key, **details)
        except Refused as refusal:
            if refusal.code != "key_reused" or (earlier := (yield from self._twin(parameters))) is None:
                raise
            proposal = earlier
        if proposal.undecided:
            _logger().info("%s waits for approval at %s", self.tool, proposal.review_url)
        return proposal

    def _twin(self, parameters: JSON) -> Flow[Proposal | None]:
        """The same piece of work with other details, as when a later run takes it up."""
        if not self.takes_twin or not self.key or (earlier := (yield from calls.find(self.key))) is None:
            return None
        return earlier if arguments.same((yield from calls.document(earlier))["parameters"], parameters) else None

    def clear(self, details: calls.Details, timeout: float | None) -> Flow[tuple[Proposal, JSON]]:
        """Proposes, waits and claims. Returns only to the one caller that may act, with the arguments to act on."""
        deadline = Deadline(timeout)
        proposal = yield from self.propose(details)
        while True:
            if proposal.undecided and deadline.left:
                proposal = yield from calls.wait(proposal, until="decided", timeout=deadline.left)
            if proposal.status != Status.AUTHORIZED:
                raise not_run(proposal)
            try:
                claim = yield from calls.claim(proposal)
                break
            except Refused as refusal:
                if refusal.code not in ("on_hold", "not_authorized", "already_claimed"):
                    raise
            proposal = yield from calls.get(proposal)
            if proposal.status == Status.AUTHORIZED:  # held back, as by a freeze
                if not deadline.left:
                    raise not_run(proposal)
                yield Pause(min(deadline.left, 15))  # each refused claim goes on the record
        try:
            if claim.proposal.reply["action"] != ACTION or claim.parameters["tool"] != self.tool:
                raise Mismatch(f"What was approved is {claim.proposal.summary}, not a call of {self.tool}.")
            signed = claim.parameters["arguments"]
            if not arguments.same(arguments.shown(self._own), signed):
                self.revision_notice = f"The call was revised before it was approved. It ran with {json.dumps(signed)}."
            return claim.proposal, arguments.approved(self._own, signed)
        except Mismatch as mismatch:
            yield from calls.report(proposal, "failed", detail=f"Not run. {mismatch}")
            raise


@dataclass(frozen=True)
class Gate:
    client: Client | AsyncClient | None = None
    timeout: float | None = None
    fails_on: tuple[type[Exception], ...] = ()
    details: calls.Details = field(default_factory=calls.Details)

    def run[T](self, call: Call, act: Callable[[JSON], T]) -> T:
        proposal, approved = self.drive(call.clear(self.details, self.timeout))
        try:
            result = _finished(act(approved))
        except Exception as error:
            self.drive(self._conclude(proposal, error))
            raise
        self.drive(self._conclude(proposal, None))
        return result

    async def arun[T](self, call: Call, act: Callable[[JSON], Awaitable[T]]) -> T:
        proposal, approved = await self.adrive(call.clear(self.details, self.timeout))
        try:
            result = _finished(await act(approved))
        except Exception as error:
            await self.adrive(self._conclude(proposal, error))
            raise
        await self.adrive(self._conclude(proposal, None))
        return result

    # A connection of its own each time, as a gate outlives threads, forks and event loops.
    def drive[T](self, flow: Flow[T]) -> T:
        settings = self.client.settings if self.client else Settings.read()
        with Client(settings.url, settings.token, patience=settings.patience) as client:
            return client.drive(flow)

    async def adrive[T](self, flow: Flow[T]) -> T:
        settings = self.client.settings if self.client else Settings.read()
        async with AsyncClient(settings.url, settings.token, patience=settings.patience) as client:
            return await client.drive(flow)

    def _conclude(self, proposal: Proposal, error: Exception | None) -> Flow[None]:
        """Never raises: a caller who saw an error after the function ran might run it again."""
        try:
            if error is None:
                yield from calls.report(proposal, "succeeded")
            elif isinstance(error, self.fails_on):
                yield from calls.report(proposal, "failed", detail=f"It raised {type(error).__name__}.")
            else:
                error.add_note(f"It may have taken effect. Find out, and report on the proposal {proposal.id}.")
        except CountersignError as failure:
            _logger().warning("The outcome of %s could not be reported: %s", proposal.id, failure)


def _finished[T](result: T) -> T:
    if inspect.iscoroutine(result):
        result.close()
        raise TypeError("It returned a coroutine, which would act after its outcome was reported. Gate the async def.")
    return result


def decisions(proposals: Iterable[calls.Ref], timeout: float | None) -> Flow[list[Proposal]]:
    """Waits until all are decided, or the time runs out."""
    deadline, seen = Deadline(timeout), []
    for proposal in proposals:
        seen.append((yield from calls.wait(proposal, until="decided", timeout=deadline.left)))
    return seen
