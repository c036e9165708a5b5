"""Template filters that put the terms of a standing permission into words."""

from decimal import Decimal
from typing import Any, NamedTuple

from django import template
from jsonpointer import JsonPointer

from approvals.actions import permission
from audit.proof.canonical import JSON

register = template.Library()
register.filter("duration_words", permission.duration_words)
register.filter("permission_total", permission.total_of)


class Condition(NamedTuple):
    steps: list[str]  # to the parameter
    kind: str
    given: Any


@register.filter
def conditions(match: JSON) -> list[Condition]:
    """The outermost first, as a tool comes before its arguments, and what may be anything last."""
    found = []
    for pointer, matcher in match.items():
        [(kind, given)] = matcher.items() if isinstance(matcher, dict) else [(matcher, None)]
        found.append(Condition(JsonPointer(pointer).parts, kind, given))
    return sorted(found, key=lambda each: (each.given is None, len(each.steps), each.steps))


@register.filter
def number_text(number: str | float) -> str:
    """With no exponent, and no separator that could be misread."""
    return format(Decimal(str(number)), "f")


@register.filter
def names_folder(match: JSON) -> bool:
    return any(each.kind == "under" for each in conditions(match))
