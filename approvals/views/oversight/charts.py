"""Lays out bar charts. They are SVG attributes, as the pages allow no inline style and need no script."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from django.utils import formats

_MAX_BARS = 92


@dataclass(frozen=True)
class Bar:
    label: str
    words: str
    share: str  # of the longest, in percent
    rest: str
    link: str = ""


@dataclass(frozen=True)
class Chart:
    bars: list[Bar]
    peak: str
    by_week: bool


def bars(values: Sequence[tuple[str, int, str]], words: Callable[[int], str] = "{:,}".format) -> list[Bar]:
    """Takes a label, a value and a link for each."""
    peak = max((value for _, value, _ in values), default=0) or 1
    shares = [max(100 * value / peak, 1) if value else 0 for _, value, _ in values]
    return [
        Bar(label, words(value), f"{share:.1f}", f"{100 - share:.1f}", link)
        for (label, value, link), share in zip(values, shares, strict=True)
    ]


def over_time(days: Sequence[date], values: Mapping[date, int], words: Callable[[int], str] = "{:,}".format) -> Chart:
    step = 7 if len(days) > _MAX_BARS else 1
    spans = [days[start : start + step] for start in range(0, len(days), step)]
    sums = [(formats.date_format(span[0], "j M Y"), sum(values[day] for day in span), "") for span in spans]
    return Chart(bars(sums, words), words(max(total for _, total, _ in sums)), step > 1)
