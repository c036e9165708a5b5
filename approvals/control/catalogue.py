"""Every kind of change. Another package defines its own in a module named `console_changes`."""

from django.utils.module_loading import autodiscover_modules

from approvals.control import (
    agents,  # noqa: F401
    enrolment,  # noqa: F401
    freezes,  # noqa: F401
    money,  # noqa: F401
    people,  # noqa: F401
    persona,  # noqa: F401
    policy,  # noqa: F401
    settlement,  # noqa: F401
)
from approvals.control.base import ACTIONS, ConsoleChange
from approvals.control.change_requests import REPLACES
from approvals.core import exceptions, validation
from audit.proof.canonical import JSON

autodiscover_modules("console_changes")


def change_class(action: str) -> type[ConsoleChange]:
    if action not in ACTIONS:
        raise exceptions.NotFound("not_found", "There is no such change.")
    return ACTIONS[action]


def parse_document(document: JSON) -> tuple[ConsoleChange, JSON | None]:
    """The change that a document proposes, and what it is to replace."""
    parameters = dict(document["parameters"])
    replaces = parameters.pop(REPLACES)
    return validation.validate(change_class(document["action"]), parameters), replaces
