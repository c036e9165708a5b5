"""Runs a function once, on the approved arguments. The decorator and every adapter come through here."""

import copy
import inspect
import logging
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial, wraps
from typing import Any, ParamSpec, TypedDict, TypeVar, Unpack, cast, overload

from countersign import arguments, calls
from countersign.clients import AsyncClient, Client, Settings
from countersign.errors import CountersignError, Mismatch, Refused, not_run
from countersign.results import JSON, Proposal, Status
from countersign.wire import Deadline, Flow, Pause

P = ParamSpec("P")
T = TypeVar("T")

ACTION = "tool.call"
logger = logging.getLogger("countersign")


class Options(TypedDict, total=False):
    client: Client | AsyncClient | None  # by default, the one that the environment names
    timeout: float | None  # how long a call waits for a decision; None is until the proposal expires
    fails_on: tuple[type[Exception], ...]  # the exceptions which mean that nothing happened
    details: calls.Details


class Call:
    """One call of a tool. It keeps a copy of the arguments, so nothing can change them while reviewers read."""

    def __init__(self, tool: str, given: Mapping[str, Any], key: str | None = None, *, adopts: bool = False) -> None:
        """With `adopts`, the key stands for all that the model said, and a replay takes up what was proposed then."""
        arguments.shown(given)  # says what cannot be shown, where copying would only say what cannot be pickled
        self.tool, self.key, self._adopts = tool, key, adopts
        self._own = copy.deepcopy(dict(given))

    def propose(self, details: calls.Details) -> Flow[Proposal]:
        if self._adopts and self.key and (earlier := (yield from calls.find(self.key))) is not None:
            return earlier
        parameters = {"tool": self.tool, "arguments": arguments.shown(self._own)}
        proposal = yield from calls.propose(ACTION, parameters, key=self.key, **details)
        if proposal.undecided:
            logger.info("%s waits for approval at %s", self.tool, proposal.review_url)
        return proposal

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
            return claim.proposal, arguments.approved(self._own, claim.parameters["arguments"])
        except Mismatch as mismatch:
            yield from calls.report(proposal, "failed", detail=f"Not run. {mismatch}")
            raise


@dataclass(frozen=True)
class Gate:
    client: Client | AsyncClient | None = None
    timeout: float | None = None
    fails_on: tuple[type[Exception], ...] = ()
    details: calls.Details = field(default_factory=calls.Details)

    def run(self, call: Call, act: Callable[[JSON], T]) -> T:
        proposal, approved = self.drive(call.clear(self.details, self.timeout))
        try:
            result = act(approved)
        except Exception as error:
            self.drive(self._conclude(proposal, error))
            raise
        self.drive(self._conclude(proposal, None))
        return result

    async def arun(self, call: Call, act: Callable[[JSON], Awaitable[T]]) -> T:
        proposal, approved = await self.adrive(call.clear(self.details, self.timeout))
        try:
            result = await act(approved)
        except Exception as error:
            await self.adrive(self._conclude(proposal, error))
            raise
        await self.adrive(self._conclude(proposal, None))
        return result

    # A connection of its own each time, as a gate outlives threads, forks and event loops.
    def drive(self, flow: Flow[T]) -> T:
        settings = self.client.settings if self.client else Settings.read()
        with Client(settings.url, settings.token, patience=settings.patience) as client:
            return client.drive(flow)

    async def adrive(self, flow: Flow[T]) -> T:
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
            logger.warning("The outcome of %s could not be reported: %s", proposal.id, failure)


def decisions(proposals: Iterable[calls.Ref], timeout: float | None) -> Flow[list[Proposal]]:
    """Waits until all are decided, or the time runs out."""
    deadline, seen = Deadline(timeout), []
    for proposal in proposals:
        seen.append((yield from calls.wait(proposal, until="decided", timeout=deadline.left)))
    return seen


def bind(
    function: Callable[..., T], omit: Collection[str], positional: tuple[Any, ...], named: JSON
) -> tuple[JSON, Callable[[JSON], T]]:
    """Every argument by name, defaults included, and a way to call the function on their approved values."""
    bound = inspect.signature(function).bind(*positional, **named)
    bound.apply_defaults()
    receiver = {*list(bound.arguments)[:1]} & {"self", "cls"}

    def act(approved: JSON) -> T:
        bound.arguments.update(approved)
        return function(*bound.args, **bound.kwargs)

    return {name: value for name, value in bound.arguments.items() if name not in {*omit, *receiver}}, act


@overload
def gate(function: Callable[P, T], /) -> Callable[P, T]: ...
@overload
def gate(
    *, name: str = "", key: Callable[..., object] | None = None, omit: Collection[str] = (), **options: Unpack[Options]
) -> Callable[[Callable[P, T]], Callable[P, T]]: ...
def gate(
    function: Callable[..., Any] | None = None,
    /,
    *,
    name: str = "",
    key: Callable[..., object] | None = None,
    omit: Collection[str] = (),
    **options: Unpack[Options],
) -> Callable[..., Any]:
    """Makes a function, sync or async, wait for approval. If it is not run, the call raises a kind of NotRun.

    `key` takes the function's arguments and names the piece of work: calls with one key share one proposal and one run.
    `omit` names arguments that are not data, such as a connection. They are neither shown nor signed.
    """
    if function is None:
        return partial(cast(Any, gate), name=name, key=key, omit=omit, **options)
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise TypeError("A generator cannot be gated: it would act after its outcome was reported.")
    tool, keeper = name or function.__name__, Gate(**options)

    def prepare(positional: tuple[Any, ...], named: JSON) -> tuple[Call, Callable[[JSON], Any]]:
        given, act = bind(function, omit, positional, named)
        return Call(tool, given, arguments.key_of(tool, key(*positional, **named)) if key else None), act

    @wraps(function)
    def gated(*positional: Any, **named: Any) -> Any:
        return keeper.run(*prepare(positional, named))

    @wraps(function)
    async def agated(*positional: Any, **named: Any) -> Any:
        return await keeper.arun(*prepare(positional, named))

    return agated if inspect.iscoroutinefunction(function) else gated
