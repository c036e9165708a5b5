"""One thing that a bank's report says."""

from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from enum import IntEnum, StrEnum

Money = tuple[Decimal, str]

NO_ID = ("", "NOTPROVIDED", "NONREF", "UNKNOWN")  # what banks write where they have none


class LineKind(StrEnum):
    READABLE = "well formed"
    ACCEPTED = "accepted"  # which is not yet paid
    PENDING = "pending"
    NAME_MATCHES = "payee verified"
    NAME_DIFFERS = "payee not verified"
    UNKNOWN = "unknown status"
    SETTLED = "settled"
    REJECTED = "rejected"
    REPEATED = "rejected as a repeat"  # which says nothing of how the first went
    DEBITED = "debited"
    CREDITED = "credited"
    REVERSED = "reversed"  # a booking is undone, be it the only one or one too many
    UNRELATED = "something else"  # under a transfer's id: a fee, or the answer to a recall


BOOKINGS = (LineKind.DEBITED, LineKind.CREDITED, LineKind.REVERSED)


class DaySource(IntEnum):
    """Where the day of a booking was read. The higher, the more reliable."""

    NONE = 0
    VALUE_DATE = 1
    BOOKING_TIME = 2  # perhaps in another time zone than the bank's, and so a day off
    BOOKING_DATE = 3


@dataclass(frozen=True, slots=True, eq=False)
class Entry:
    """An entry of a statement. It has a line for each transfer that its details name."""

    kind: LineKind
    is_debit: bool
    amount: Money
    reference: str  # the bank's
    day: date | None
    day_source: DaySource
    file_ids: tuple[str, ...]  # all that may be a message or payment id, wherever it stands
    is_batch: bool
    lists_all: bool  # it has details for as many transfers as it says that it books
    adds_up: bool  # its details agree with its amount and direction


@dataclass(slots=True)
class Line:
    kind: LineKind
    end_to_end_id: str = ""  # empty where the line is about a whole file, or about something else
    file_ids: tuple[str, ...] = ()  # message and payment ids
    amounts: tuple[Money, ...] = ()  # as instructed, and as booked
    reference: str = ""  # the bank's, for this transfer
    detail: str = ""
    part: int = 0  # the number of its statement or status report, as one file can hold several

    # Of a statement
    account: str = ""
    entry: Entry | None = None
    is_debit: bool = False
    booked: Money | None = None

    # Of a status report
    code: str = ""
    reasons: tuple[str, ...] = ()  # codes
    with_group: bool = False  # of a rejection: all that it was sent with is rejected too
    sent_in: tuple[str, ...] = ()  # of a transfer's status: the message and payment ids that the bank got it under
