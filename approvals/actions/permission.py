"""A request for a standing permission: one signature for a bounded class of later proposals."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Annotated, Any

from pydantic import Field

from approvals.actions import fields, matchers, money
from approvals.actions.base import PARAMETERS, Action, Payment
from approvals.actions.tool_call import ToolCall
from approvals.core import exceptions, validation
from audit.proof import canonical, targets
from audit.proof.canonical import JSON

NAME = targets.PERMISSION
MAX_TIMES = 100_000
MAX_DURATION = timedelta(days=366)
MAX_MATCH_BYTES = 20_000

_UNITS = {"day": 86_400, "hour": 3600, "minute": 60, "second": 1}


class Parameters(validation.StrictModel):
    action: Annotated[str, Field(max_length=200)] = Field(description="The action that it covers.")
    times: Annotated[int, Field(ge=1, le=MAX_TIMES)]
    seconds: Annotated[int, Field(ge=1)] = Field(description="How long it lasts, once it is in force.")
    match: Annotated[dict[str, Any], Field(max_length=matchers.MAX_POINTERS)] = Field(
        description='For each parameter, by JSON Pointer: {"one_of": [values]}, {"at_most": number},'
        ' {"under": "/folder"} or "any". A proposal with any other parameter is not covered.'
    )
    total: str | int | float | None = Field(None, description="For payments: the most in all, in major units.")
    currency: fields.Currency | None = None


class PermissionRequest(Action):
    name = NAME
    parameters_model = Parameters
    template = "actions/permission.html"
    template_parameters = frozenset(Parameters.model_fields)
    no_allowance_reason = "A permission stands in for the people who signed it, so no allowance can cover one."

    def __init__(self, admitted: Mapping[str, tuple[Action, timedelta]]) -> None:
        """Takes each action that policy admits a permission for, with the longest that one may last."""
        self._admitted = admitted

    def schema(self) -> JSON:
        schema = super().schema()
        schema["properties"]["action"]["enum"] = list(self._admitted)
        limits = (f"{name}: {longest.total_seconds():.0f}" for name, (_, longest) in self._admitted.items())
        schema["properties"]["seconds"]["description"] += f" At most, for {', for '.join(limits)}."
        return schema

    def normalise(self, parameters: JSON) -> JSON:
        terms = super().normalise(parameters)
        terms["match"] = _normalise_match(terms["match"])
        if ("total" in terms) != ("currency" in terms):
            raise _error("currency" if "total" in terms else "total", "A total and its currency go together.")
        if "total" in terms:
            try:
                total = money.minor_units(terms["total"], terms["currency"])
            except ValueError as error:
                raise _error("total", f"{error}.") from None
            terms["total"] = money.decimal_text(total, terms["currency"])
        self._check_admitted(terms)
        return terms

    def target(self, parameters: JSON) -> JSON:
        self._check_admitted(parameters)
        return {"mode": targets.EXECUTE, "executor": targets.CONSOLE}

    def summary(self, parameters: JSON) -> str:
        names = _tools_named(parameters)
        what = f"{', '.join(map(str, names))} ({parameters['action']})" if names else parameters["action"]
        times = "once" if parameters["times"] == 1 else f"{parameters['times']:,} times"
        cost = f", up to {money.display(total, parameters['currency'])}" if (total := total_of(parameters)) else ""
        return f"Allow {what} {times} in {duration_words(parameters['seconds'])}{cost}"

    def _check_admitted(self, terms: JSON) -> None:
        if terms["action"] not in self._admitted:
            raise _error("action", f"Policy admits a permission only for: {', '.join(self._admitted)}.")
        action, longest = self._admitted[terms["action"]]
        if terms["seconds"] > longest.total_seconds():
            raise _error("seconds", f"Policy lets this permission last at most {longest.total_seconds():.0f} seconds.")
        if "total" not in terms and _is_for_payments(action, terms):
            raise _error("total", "A permission for payments needs a total, in major units, and its currency.")


def is_request(document: JSON) -> bool:
    """An operator's own action of this name, from before there were permissions, has another executor."""
    return bool(document["action"] == NAME and (document["target"] or {}).get("executor") == targets.CONSOLE)


def total_of(terms: JSON) -> int:
    """In minor units. Zero if it covers no payment."""
    return int(terms.get("total", "0").replace(".", ""))


def why_outside(terms: JSON, document: JSON, payment: Payment | None) -> str:
    """Why the signed terms do not cover this document. Empty if they do, given that uses, money and time are left."""
    if document["action"] != terms["action"] or document["target"]["executor"] == targets.CONSOLE:
        return "It is for another action."
    if document["revision"] > 1 or document["attachments"]:
        return "It covers no revision and no attachment."
    if payment and (payment.currency != terms.get("currency") or payment.amount > total_of(terms)):
        return "It does not cover this amount and currency."
    if (pointer := matchers.mismatch(terms["match"], document["parameters"])) is not None:
        return f"It does not cover the parameter {pointer}."
    return ""


def duration_words(seconds: int) -> str:
    """Never rounded: 90 minutes stays 90 minutes."""
    unit = next(unit for unit, length in _UNITS.items() if not seconds % length)
    count = seconds // _UNITS[unit]
    return f"1 {unit}" if count == 1 else f"{count:,} {unit}s"


def _tools_named(terms: JSON) -> list[Any]:
    matcher = terms["match"].get("/tool")
    return matcher.get("one_of", []) if isinstance(matcher, dict) else []


def _is_for_payments(action: Action, terms: JSON) -> bool:
    """One for any tool may go without a total, and then covers those that move no money."""
    if isinstance(action, ToolCall):
        return any(tool in _tools_named(terms) for tool in action.payments)
    return action.moves_money


def _normalise_match(match: JSON) -> JSON:
    if len(canonical.dumps(match)) > MAX_MATCH_BYTES:
        raise _error("match", f"This can be at most {MAX_MATCH_BYTES:,} bytes of JSON.")
    normalised = {}
    for pointer in match:
        try:
            normalised[pointer] = matchers.normalise(pointer, match)
        except ValueError as error:
            raise exceptions.InvalidInput(((*PARAMETERS, "match", pointer), f"{error}.")) from None
    return normalised


def _error(parameter: str, detail: str) -> exceptions.InvalidInput:
    return exceptions.InvalidInput(((*PARAMETERS, parameter), detail))
