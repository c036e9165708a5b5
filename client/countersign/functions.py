"""The decorator: from a Python function and its arguments to a call that can be signed."""

import inspect
from collections.abc import Callable, Collection
from functools import partial, wraps
from typing import Any, Unpack, cast, overload

from countersign import arguments
from countersign.gating import Call, Gate, Options
from countersign.results import JSON


def check(function: Callable[..., Any], omit: Collection[str] = ()) -> None:
    """Refuses what would act after its outcome was reported, or hide another argument than was meant."""
    body = inspect.unwrap(function)
    if any(inspect.isgeneratorfunction(each) or inspect.isasyncgenfunction(each) for each in (function, body)):
        raise TypeError("A generator cannot be gated: it would act after its outcome was reported.")
    if inspect.iscoroutinefunction(body) and not inspect.iscoroutinefunction(function):
        raise TypeError("Another decorator hides that this function is async. Put the gate directly on the async def.")
    if isinstance(omit, str) or {*omit} - inspect.signature(function).parameters.keys():
        raise TypeError(f"omit is a list of the function's own parameters, unlike {omit!r}.")


def bind[T](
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
def gate[**P, T](function: Callable[P, T], /) -> Callable[P, T]: ...
@overload
def gate[**P, T](
    *, name: str = "", key: Callable[..., object] | None = None, omit: Collection[str] = (), **options: Unpack[Options]
) -> Callable[[Callable[P, T]], Callable[P, T]]: ...
def gate[**P, T](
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
    check(function, omit)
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
