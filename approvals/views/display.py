"""Template filters. Whatever an agent or a person wrote reaches a page through `shown` or `value`."""

import html
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from typing import Any

from django import template
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe

from approvals import text
from approvals.actions import iban, money
from approvals.policy import duplicates, wording
from approvals.policy.verdicts import NOT_EVALUABLE, VIOLATED
from audit.proof import canonical
from audit.proof.canonical import JSON

register = template.Library()
register.filter("iban", iban.grouped)
register.filter("money", money.display)
register.filter("group", wording.group_name)
register.filter("seats", wording.seats)

_MOST_LAID_OUT = 2000  # values; more than that are shown as plain JSON, which a browser can still draw
_STATUS_WORDS = {
    "proposal": "In review",
    "changes_requested": "Changes requested",
    "indeterminate": "Outcome unknown",
}
_FACT_NAMES = {
    "agent.total_24h": "By this agent in 24 hours, with this",
    "payee.status": "Payee",
    "payee.total_24h": "To this payee in 24 hours, with this",
}
_PAYEE_WORDS = {
    "known": "Known",
    "new": "Not in the register",
    "blocked": "Blocked",
    "other_account": "A known name, but a different account",
    "other_name": "A known account, but a different name",
}


@register.filter
def shown(words: object, keep: str = "") -> SafeString:
    """Text as text, with each character that would hide or reorder others as a marked escape."""
    pieces = text.pieces(str(words), keep=keep)
    inner = "".join(f"<mark>{piece}</mark>" if escaped else html.escape(piece) for piece, escaped in pieces)
    return mark_safe(f"<bdi>{inner}</bdi>")


@register.filter
def lines(words: object) -> SafeString:
    """As `shown`, but on several lines, with a sign at the end of each."""
    return mark_safe(shown(words, "\n\t").replace("\n", '<i class="break"></i>\n'))


@register.filter
def value(data: Any) -> SafeString:
    """Any JSON, whole: nothing is cut or collapsed."""
    raw = canonical.dumps(data)
    if raw.count(b",") + raw.count(b"[") > _MOST_LAID_OUT and not isinstance(data, str):
        return format_html("<code>{}</code>", shown(raw.decode()))
    return mark_safe("".join(_html_of(data)))


def _html_of(data: Any) -> Iterator[str]:
    if data and isinstance(data, dict | list):
        yield '<dl class="tree">'
        for key, member in data.items() if isinstance(data, dict) else enumerate(data):
            yield f"<dt>{shown(key)}</dt><dd>" if isinstance(key, str) else f"<dt><var>[{key}]</var></dt><dd>"
            yield from _html_of(member)
            yield "</dd>"
        yield "</dl>"
    elif isinstance(data, str):
        yield f'<code class="string">{lines(data)}</code>'
    else:
        yield f"<var>{canonical.dumps(data).decode()}</var>"


@register.filter
def status_words(status: str) -> str:
    return _STATUS_WORDS.get(status) or status.capitalize()


@register.filter
def moment(when: datetime | str) -> SafeString:
    """In UTC, until the page's script has put it in the viewer's zone."""
    if isinstance(when, str):
        when = datetime.fromisoformat(when)
    return format_html('<time datetime="{}">{}</time>', canonical.timestamp(when), f"{when:%Y-%m-%d %H:%M:%S} UTC")


@register.filter
def time_left(until: datetime) -> str:
    left = until - timezone.now()
    for unit, length in (
        ("day", timedelta(days=1)),
        ("hour", timedelta(hours=1)),
        ("minute", timedelta(minutes=1)),
    ):
        if left >= 2 * length:
            return f"{left // length} {unit}s left"
    return f"{max(int(left.total_seconds()), 0)} seconds left"


@register.filter
def facts(assessment: JSON, currency: str) -> list[JSON]:
    """An assessment's facts, each with its name and value in words."""
    worded = []
    for name, fact in assessment["facts"].items():
        if name in (duplicates.FACT, "agent.name") or name.startswith("allowance."):
            continue  # a check says what came of these
        words = fact.get("value", fact.get("missing"))
        if "value" in fact and name.endswith(".total_24h"):
            words = money.display(words, currency)
        elif name == "payee.status":
            words = _PAYEE_WORDS.get(words, words)
        worded.append(
            {
                **fact,
                "name": _FACT_NAMES.get(name) or name.removeprefix("source.").replace("_", " ").capitalize(),
                "words": words,
            }
        )
    return worded


@register.filter
def concern(check: JSON) -> str:
    return {VIOLATED: "Not met: ", NOT_EVALUABLE: "Not evaluable: "}.get(check["outcome"], "") + str(check["title"])


@register.filter
def pairs(mapping: JSON | None) -> Iterable[tuple[str, Any]]:
    """In a template, `.items` would find a key of that name first."""
    return mapping.items() if mapping else ()
