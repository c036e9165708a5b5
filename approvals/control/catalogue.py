"""Every kind of change. A package that defines more has to be imported by the web server and the worker alike."""

from approvals import refusals
from approvals.control import agents, enrolment, money, people, rules  # noqa: F401
from approvals.control.base import ACTIONS, ConsoleChange
from approvals.control.requests import REPLACES
from audit.proof.canonical import JSON


def named(action: str) -> type[ConsoleChange]:
    if action not in ACTIONS:
        raise refusals.NotFound("not_found", "There is no such change.")
    return ACTIONS[action]


def read(document: JSON) -> tuple[ConsoleChange, JSON | None]:
    """The change that a document proposes, and what it is to replace."""
    parameters = dict(document["parameters"])
    replaces = parameters.pop(REPLACES)
    return refusals.validate(named(document["action"]), parameters), replaces
