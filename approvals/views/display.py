"""Template filters. Whatever an agent or a person wrote reaches a page through `shown` or `value`."""

import html
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from itertools import filterfalse
from typing import Any

from django import template
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext

from approvals import text
from approvals.actions import iban, money
from approvals.identity.roster import Roster
from approvals.policy import duplicates, wording
from approvals.policy.verdicts import NOT_EVALUABLE, SATISFIED, VIOLATED
from approvals.review.models import Decision
from audit.proof import canonical
from audit.proof.canonical import JSON

register = template.Library()
register.filter("iban", iban.grouped)
register.filter("money", money.display)
register.filter("group", wording.group_name)
register.filter("seats", wording.seats)

_MOST_LAID_OUT = 2000  # values; more than that are shown as plain JSON, which a browser can still draw
_MOST_UNCLAIMED = 50
_STATUS_WORDS = {
    "information": gettext_lazy("Information"),
    "proposal": gettext_lazy("In review"),
    "changes_requested": gettext_lazy("Changes requested"),
    "unfunded": gettext_lazy("Unfunded"),
    "authorized": gettext_lazy("Authorized"),
    "executing": gettext_lazy("Executing"),
    "indeterminate": gettext_lazy("Outcome unknown"),
    "succeeded": gettext_lazy("Succeeded"),
    "failed": gettext_lazy("Failed"),
    "denied": gettext_lazy("Denied"),
    "rejected": gettext_lazy("Rejected"),
    "expired": gettext_lazy("Expired"),
    "withdrawn": gettext_lazy("Withdrawn"),
}
_CHOICE_WORDS = {
    "approve": gettext_lazy("approved"),
    "reject": gettext_lazy("rejected"),
    "request_changes": gettext_lazy("requested changes"),
    "abstain": gettext_lazy("abstained"),
}
_FACT_NAMES = {
    "agent.total_24h": gettext_lazy("By this agent in 24 hours, with this"),
    "payee.status": gettext_lazy("Payee"),
    "payee.total_24h": gettext_lazy("To this payee in 24 hours, with this"),
}
_PAYEE_WORDS = {
    "known": gettext_lazy("Known"),
    "new": gettext_lazy("Not in the register"),
    "blocked": gettext_lazy("Blocked"),
    "other_account": gettext_lazy("A known name, but a different account"),
    "other_name": gettext_lazy("A known account, but a different name"),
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
    return str(_STATUS_WORDS.get(status) or status.capitalize())


@register.filter
def choice_words(choice: str) -> str:
    return str(_CHOICE_WORDS[choice])


@register.filter
def receipt(decision: Decision) -> str:
    return f"/proposals/{decision.proposal_id}/receipts/{decision.signature.partition(':')[2]}"


@register.filter
def named(id: str, roster: Roster) -> SafeString:
    return shown(roster.name_of(id))


@register.filter
def is_odd(data: Any) -> bool:
    """Whether any text in this JSON would be shown with a marked escape."""
    values, words = [data], set()
    for each in values:
        if isinstance(each, str):
            words.add(each)
        elif isinstance(each, dict):
            words.update(each)
            values.extend(each.values())
        elif isinstance(each, list):
            values.extend(each)
    doubtful = filterfalse(text.is_plain, words)
    return any(escaped for each in doubtful for _piece, escaped in text.pieces(each, keep="\n\t"))


@register.filter
def moment(when: datetime | str) -> SafeString:
    """In UTC, until the page's script has put it in the viewer's zone."""
    if isinstance(when, str):
        when = datetime.fromisoformat(when)
    return format_html('<time datetime="{}">{}</time>', canonical.timestamp(when), f"{when:%Y-%m-%d %H:%M:%S} UTC")


@register.filter
def time_left(until: datetime) -> str:
    left = max(until - timezone.now(), timedelta())
    if (count := left.days) >= 2:
        words = ngettext("%d day left", "%d days left", count)
    elif (count := left // timedelta(hours=1)) >= 2:
        words = ngettext("%d hour left", "%d hours left", count)
    elif (count := left // timedelta(minutes=1)) >= 2:
        words = ngettext("%d minute left", "%d minutes left", count)
    else:
        words = ngettext("%d second left", "%d seconds left", count := left.seconds)
    return words % count


@register.filter
def facts(assessment: JSON, currency: str) -> list[JSON]:
    """An assessment's facts, each with its name and value in words."""
    worded = []
    for name, fact in assessment["facts"].items():
        if name in (duplicates.FACT, "agent.name") or name.startswith(("allowance.", "claimed.")):
            continue  # a check says what came of these
        words = fact.get("value", fact.get("missing"))
        if "value" in fact and name.endswith(".total_24h"):
            words = money.display(words, currency)
        elif name == "payee.status":
            words = _PAYEE_WORDS.get(words, words)
        elif isinstance(words, bool):
            words = _("Yes") if words else _("No")
        worded.append(
            {
                **fact,
                "name": _FACT_NAMES.get(name)
                or name.removeprefix("source.").replace("_", " ").replace(".", ": ").capitalize(),
                "words": words,
            }
        )
    return worded


@register.filter
def concern(check: JSON) -> str:
    words = {VIOLATED: _("Not met: %s"), NOT_EVALUABLE: _("Not evaluable: %s")}.get(check["outcome"], "%s")
    return words % str(check["title"])


@register.filter
def grade(check: JSON) -> str:
    """A check that is not met is a warning to each person, even where it also calls for more of them."""
    return "warn" if check["outcome"] != SATISFIED and check["effect"] == "escalate" else check["effect"] or ""


@register.filter
def other_claims(claims: JSON) -> list[tuple[str, Any]]:
    """Those that the page has no place of its own for."""
    placed = ("format", "salt", "text", "rationale", "sources", "profile", "compensates")
    return [(name, claim) for name, claim in claims.items() if name not in placed]


@register.filter
def sources(claims: JSON, parameters: JSON) -> list[tuple[str, Any]]:
    """Each parameter with the source that the agent names for it, or None. A missing claim is worth seeing."""
    given = claims.get("sources") or {}
    pointers = [
        "/".join(["", *(str(key).replace("~", "~0").replace("/", "~1") for key in path)])
        for name, member in parameters.items()
        for path in ([(name, key) for key in member] if isinstance(member, dict) and member else [(name,)])
    ]
    covered = {"/".join(each.split("/")[:3]) for each in given}
    unclaimed = [each for each in pointers if covered.isdisjoint(("", each, each.rpartition("/")[0] or each))]
    return [*given.items(), *([(", ".join(unclaimed[:_MOST_UNCLAIMED]), None)] if unclaimed else [])]


@register.filter
def pairs(mapping: JSON | None) -> Iterable[tuple[str, Any]]:
    """In a template, `.items` would find a key of that name first."""
    return mapping.items() if mapping else ()
