"""Reads XML elements by their local names, as banks send every version, and files that fit no schema."""

import re
import sys
from collections.abc import Iterable
from decimal import Decimal
from functools import lru_cache
from typing import Any

from approvals.core import exceptions, text
from approvals.execution.sepa.report_lines import Money

Element = Any

_AMOUNT = re.compile(r"\+?([0-9]{1,18}(\.[0-9]{0,8})?|\.[0-9]{1,8})")
# These hold most of an entry's elements, and nothing that is read with it.
_NOT_INDEXED = frozenset({"RltdPties", "RltdAgts", "RmtInf", "TxDtls", "TxInfAndSts"})


class Fields:
    """What lies inside an element, by path. One pass over it costs far less than a search for each path."""

    def __init__(self, element: Element) -> None:
        self.element = element
        self._by_path: dict[str, list[Element]] = {}
        self._index(element, "")

    def _index(self, parent: Element, prefix: str) -> None:
        for child in parent:
            name = local_name(child.tag)
            self._by_path.setdefault(prefix + name, []).append(child)
            if len(child) and name not in _NOT_INDEXED:
                self._index(child, f"{prefix}{name}/")

    def all(self, *paths: str) -> list[Element]:
        return [element for path in paths if path in self._by_path for element in self._by_path[path]]

    def text(self, path: str) -> str:
        return (self._by_path[path][0].text or "").strip() if path in self._by_path else ""

    def texts(self, *paths: str) -> list[str]:
        return [found for element in self.all(*paths) if (found := (element.text or "").strip())]

    def amounts(self, *paths: str) -> list[Money]:
        return [_amount(element) for element in self.all(*paths)]


@lru_cache(maxsize=1024)
def local_name(tag: str) -> str:
    return tag.rpartition("}")[2]


def children(element: Element, name: str) -> list[Element]:
    return list(element.iterchildren(f"{{*}}{name}"))


def reason_text(reasons: Iterable[Element]) -> str:
    parts = (part for each in reasons for part in Fields(each).texts("Rsn/Cd", "Rsn/Prtry", "AddtlInf"))
    return " ".join(" ".join(parts).split())


def unreadable(cause: str, at: Element = None) -> exceptions.InvalidInput:
    place = f" (line {at.sourceline})" if at is not None else ""
    return exceptions.InvalidInput(((), f"Nothing of this file was used. {cause}{place}"), code="unreadable")


def _amount(element: Element) -> Money:
    digits, currency = (element.text or "").strip(), element.get("Ccy", "").strip().upper()
    if not _AMOUNT.fullmatch(digits) or len(currency) != 3:
        raise unreadable(f'"{text.one_line(digits, 30)}" is not an amount with a point and a currency.', element)
    return _money(digits, currency)


@lru_cache(maxsize=64)
def _money(digits: str, currency: str) -> Money:
    """An entry gives its amount several times, and a long statement should hold it once."""
    return Decimal(digits), sys.intern(currency)
