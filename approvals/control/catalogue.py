"""Every kind of console change, from the modules that settings.CONSOLE_CHANGE_MODULES lists."""

import inspect
from functools import cache
from importlib import import_module

from django.conf import settings

from approvals.control.base import ConsoleChange
from approvals.control.change_requests import REPLACES
from approvals.core import exceptions, validation
from audit.proof.canonical import JSON


@cache
def change_classes() -> dict[str, type[ConsoleChange]]:
    """By action."""
    return {
        found.action: found
        for module in settings.CONSOLE_CHANGE_MODULES
        for _, found in inspect.getmembers(import_module(module), inspect.isclass)
        if issubclass(found, ConsoleChange) and "action" in vars(found)
    }


def change_class(action: str) -> type[ConsoleChange]:
    if action not in change_classes():
        raise exceptions.NotFound("not_found", "There is no such change.")
    return change_classes()[action]


def parse_document(document: JSON) -> tuple[ConsoleChange, JSON | None]:
    """The change that a document proposes, and what it is to replace."""
    parameters = dict(document["parameters"])
    replaces = parameters.pop(REPLACES)
    return validation.validate(change_class(document["action"]), parameters), replaces


def is_signed_alone(action: str) -> bool:
    """Whether this is a change to the console that no batch may hold."""
    return action in change_classes() and change_classes()[action].signed_alone
