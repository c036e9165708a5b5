"""Work that goes by the clock. A package lists its own in a module named `chores`, and the worker finds them."""

from collections.abc import Callable
from typing import NamedTuple


class Chore(NamedTuple):
    """Has a thread to itself. It must be safe to run in several workers at once, and to cut short anywhere."""

    seconds: float  # between its rounds
    steps: tuple[Callable[[], object], ...]


CHORES: list[Chore] = []


def every(seconds: float, *steps: Callable[[], object]) -> None:
    CHORES.append(Chore(seconds, steps))
