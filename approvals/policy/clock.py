"""The time and the day as facts, in the company's time zone. They are recorded, so a replay needs no clock."""

import re
from datetime import datetime

from audit.proof.canonical import JSON

DATE = "clock.date"
WEEKDAY = "clock.weekday"
TIME = "clock.time"
FACTS = (DATE, WEEKDAY, TIME)
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")

# These are compared as text, which sorts like the time only in this form.
_FORMS = {
    DATE: (r"\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])", "2027-01-09"),
    TIME: (r"([01]\d|2[0-3]):[0-5]\d|24:00", "09:30"),
}


def values_at(local: datetime) -> JSON:
    return {DATE: local.date().isoformat(), WEEKDAY: WEEKDAYS[local.weekday()], TIME: f"{local:%H:%M}"}


def check_value(name: str, value: object) -> None:
    if name in _FORMS and not re.fullmatch(_FORMS[name][0], str(value), re.ASCII):
        raise ValueError(f'Write {name} like "{_FORMS[name][1]}", not "{value}".')
