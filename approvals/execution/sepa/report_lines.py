"""One thing that a bank's report says, and the means to read it.

Elements are found by their local names, as banks send every version, and files that fit no schema or lack a namespace.
"""

import re
from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum
from typing import Any

from approvals.core import exceptions, text

Element = Any
Money = tuple[Decimal, str]

_AMOUNT = re.compile(r"\+?([0-9]{1,18}(\.[0-9]{0,8})?|\.[0-9]{1,8})")


class LineKind(StrEnum):
    READABLE = "well formed"
    ACCEPTED = "accepted"  # which is not yet paid
    PENDING = "pending"
    SETTLED = "settled"
    REJECTED = "rejected"
    REPEATED = "rejected as a repeat"  # which says nothing of how the first went
    DEBITED = "debited"
    CREDITED = "credited"
    REVERSED = "reversed"  # a booking is undone, be it the only one or one too many
    UNRELATED = "something else"  # under a transfer's id: a fee, or the answer to a recall


@dataclass(frozen=True)
class Line:
    kind: LineKind
    end_to_end_id: str = ""  # empty where the line is about a whole file, or about something else
    file_ids: tuple[str, ...] = ()  # message and payment ids
    amounts: tuple[Money, ...] = ()  # as instructed, and as booked
    account: str = ""
    reference: str = ""  # the bank's
    booked_on: str = ""
    detail: str = ""
    with_group: bool = False  # of a rejection: all that it was sent with is rejected too
    sent_in: tuple[str, ...] = ()  # of a transfer's status: the message and payment ids that the bank got it under


def amounts(element: Element, *paths: str) -> tuple[Money, ...]:
    read = []
    for amount in (found for path in paths for found in find_all(element, path)):
        digits, currency = (amount.text or "").strip(), amount.get("Ccy", "").strip().upper()
        if not _AMOUNT.fullmatch(digits) or len(currency) != 3:
            raise unreadable(f'"{text.one_line(digits, 30)}" is not an amount with a point and a currency.', amount)
        read.append((Decimal(digits), currency))
    return tuple(dict.fromkeys(read))


def reason_text(reasons: Any) -> str:
    parts = (
        found.text or ""
        for each in reasons
        for at in ("Rsn/Cd", "Rsn/Prtry", "AddtlInf")
        for found in find_all(each, at)
    )
    return " ".join(" ".join(parts).split())


def find_all(element: Element, path: str) -> list[Element]:
    return list(element.iterfind("/".join(f"{{*}}{name}" for name in path.split("/"))))


def text_at(element: Element, path: str) -> str:
    return next(((found.text or "").strip() for found in find_all(element, path)), "")


def unreadable(cause: str, at: Element = None) -> exceptions.InvalidInput:
    place = f" (line {at.sourceline})" if at is not None else ""
    return exceptions.InvalidInput(((), f"Nothing of this file was used. {cause}{place}"), code="unreadable")
