"""Chooses the account that pays a transfer, and with it the executor."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from approvals.actions import accounts
from approvals.actions.base import PARAMETERS
from approvals.actions.transfer import Transfer
from approvals.core import exceptions
from audit.proof.canonical import JSON


class Route(NamedTuple):
    """One paying account of a policy."""

    name: str  # empty for the action's own `account`
    account: str | None
    currency: str | None  # None: any that no other account is in
    executor: str | None
    transfer: Transfer  # which refuses what this executor cannot carry

    @property
    def label(self) -> str:
        return self.name or self.account or ""


class RoutedTransfer(Transfer):
    """A transfer under one policy."""

    def __init__(self, routes: Sequence[Route]) -> None:
        self._routes = routes

    def schema(self) -> JSON:
        schema = super().schema()
        schema["properties"]["from_account"]["description"] = self._choices()
        return schema

    def normalise(self, parameters: JSON) -> JSON:
        normalised = super().normalise(parameters)
        route = self._route(normalised)
        if "from_account" in normalised:
            normalised["from_account"] = route.label
        route.transfer.check(normalised)
        return normalised

    def target(self, parameters: JSON) -> JSON:
        route = self._route(parameters)
        return super().target(parameters) | {"executor": route.executor, "account": route.account}

    def _route(self, parameters: JSON) -> Route:
        currency = parameters["currency"]
        if "from_account" in parameters:
            route = self._named(parameters["from_account"], currency)
            if route.currency not in (None, currency):
                raise self._error("from_account", f"This account pays in {route.currency}, not in {currency}.")
            return route
        found = [route for route in self._routes if route.currency == currency]
        found = found or [route for route in self._routes if not route.currency]
        if not found:
            raise self._error("currency", f"No account pays in {currency}.")
        if len(found) > 1:
            raise self._error("from_account", f"This is required, as several accounts pay in {currency}.")
        return found[0]

    def _named(self, given: str, currency: str) -> Route:
        key = given
        with suppress(ValueError):
            key = accounts.normalise_debited(given)
        by_name = [route for route in self._routes if route.name == given.lower()]
        by_key = [each for each in self._routes if accounts.identity(each.account or "") == accounts.identity(key)]
        if not by_name and not by_key:
            raise self._error("from_account", "Policy names no such account.")
        # An account that holds several currencies is listed once for each.
        return min(by_name or by_key, key=lambda route: (route.currency != currency, bool(route.currency)))

    def _choices(self) -> str:
        listed = [f"{route.label} ({route.currency or 'any currency'})" for route in self._routes if route.label]
        return f"The paying accounts are: {', '.join(listed) or 'none by name'}."

    def _error(self, parameter: str, cause: str) -> exceptions.InvalidInput:
        return exceptions.InvalidInput(((*PARAMETERS, parameter), f"{cause} {self._choices()}"))
