"""Durations, as a policy or executors.yaml writes them."""

import re
from datetime import timedelta

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}


def parse_duration(given: object) -> timedelta:
    if not (match := re.fullmatch(r"([1-9][0-9]{0,5}) ?([smhd])", str(given))):
        raise ValueError("Write a duration as a number and s, m, h or d, such as 4h")
    if (duration := timedelta(**{_UNITS[match[2]]: int(match[1])})) > timedelta(days=3650):
        raise ValueError("A duration can be at most 3650d")
    return duration
