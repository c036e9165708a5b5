"""Template filters for text, data and times. Anyone's own words reach a page through `shown` or `value`."""

import html
from collections.abc import Iterable, Iterator
from datetime import date, datetime, timedelta
from itertools import filterfalse
from typing import Any

from django import template
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import ngettext

from approvals.actions import accounts, money
from approvals.core import text
from approvals.identity import authority, time_zone
from approvals.identity.directory import Directory
from approvals.views import code_blocks
from audit.proof import canonical
from audit.proof.canonical import JSON

register = template.Library()
register.filter("account", accounts.display)
register.filter("account_fields", lambda key: accounts.fields_of(key).items())
register.filter("money", money.display)

_MAX_LAID_OUT = 2000  # values; more than that are shown as plain JSON, which a browser can still draw
_MAX_NUMBERED = 10_000  # lines


@register.filter
def shown(words: object, keep: str = "") -> SafeString:
    """Text as text, with each character that would hide or reorder others as a marked escape."""
    if text.is_plain(whole := str(words)):
        return SafeString(f"<bdi>{html.escape(whole)}</bdi>")
    pieces = text.split_escapes(whole, keep=keep)
    inner = "".join(f"<mark>{piece}</mark>" if escaped else html.escape(piece) for piece, escaped in pieces)
    return mark_safe(f"<bdi>{inner}</bdi>")


@register.filter
def lines(words: object) -> SafeString:
    """As `shown`, but on several lines, with a sign at the end of each."""
    return mark_safe(shown(words, "\n\t").replace("\r", "").replace("\n", '<i class="break"></i>\n'))


@register.filter
def value(data: Any) -> SafeString:
    """Any JSON, whole: nothing is cut or collapsed."""
    return mark_safe("".join(_Layout().html_of(data)))


class _Layout:
    """Lays one value out. Past a limit the rest is shown more plainly, so that a browser can still draw it."""

    def __init__(self) -> None:
        self._members, self._lines, self._highlighted = _MAX_LAID_OUT, _MAX_NUMBERED, code_blocks.MAX_HIGHLIGHTED

    def html_of(self, data: Any, language: str = "") -> Iterator[str]:
        if isinstance(data, str):
            yield self._string(data, language)
        elif not data or not isinstance(data, dict | list):
            yield f"<var>{canonical.dumps(data).decode()}</var>"
        elif len(data) > self._members:
            yield f"<code>{shown(canonical.dumps(data).decode())}</code>"
        else:
            self._members -= len(data)
            yield '<dl class="tree">'
            for key, member in data.items() if isinstance(data, dict) else enumerate(data):
                yield f"<dt>{shown(key)}</dt><dd>" if isinstance(key, str) else f"<dt><var>[{key}]</var></dt><dd>"
                yield from self.html_of(member, code_blocks.language_of(key, data))
                yield "</dd>"
            yield "</dl>"

    def _string(self, words: str, language: str) -> str:
        breaks = words.count("\n")
        if not words or not (language or breaks) or breaks >= self._lines:
            return f'<code class="string">{lines(words)}</code>'
        self._lines -= breaks + 1
        if language and len(words) <= self._highlighted:
            self._highlighted -= len(words)
            return code_blocks.render(words, language)
        return code_blocks.render(words, "")


@register.filter
def named(id: str, directory: Directory) -> SafeString:
    return shown(directory.name_of(id))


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
    unusual = filterfalse(text.is_plain, words)
    return any(escaped for each in unusual for _piece, escaped in text.split_escapes(each, keep="\n\t"))


@register.filter
def company_day(when: datetime, version: authority.Version) -> date:
    return time_zone.day_of(when, time_zone.at(version))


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
def pairs(mapping: JSON | None) -> Iterable[tuple[str, Any]]:
    """In a template, `.items` would find a key of that name first."""
    return mapping.items() if mapping else ()


@register.filter
def without(mapping: JSON, keys: str) -> JSON:
    return {key: member for key, member in mapping.items() if key not in keys.split()}
