"""Every kind of change. Another package defines its own in a module named `console_changes`."""

from django.utils.module_loading import autodiscover_modules

from approvals import refusals
from approvals.control import agents, enrolment, money, people, persona, rules, settling  # noqa: F401
from approvals.control.base import ACTIONS, ConsoleChange
from approvals.control.requests import REPLACES
from audit.proof.canonical import JSON

autodiscover_modules("console_changes")


def named(action: str) -> type[ConsoleChange]:
    if action not in ACTIONS:
        raise refusals.NotFound("not_found", "There is no such change.")
    return ACTIONS[action]


def read(document: JSON) -> tuple[ConsoleChange, JSON | None]:
    """The change that a document proposes, and what it is to replace."""
    parameters = dict(document["parameters"])
    replaces = parameters.pop(REPLACES)
    return refusals.validate(named(document["action"]), parameters), replaces
