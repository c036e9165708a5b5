"""Which tools an agent can see and call: those that administrators accepted, while the server still offers them so."""

import re
from collections.abc import Mapping
from functools import lru_cache

import orjson
import regex
from django.utils import timezone
from jsonschema import Draft202012Validator, SchemaError, validators
from referencing.exceptions import Unresolvable

from approvals.actions import custom
from approvals.actions.bounded_schema import BoundedValidator
from approvals.core import exceptions
from approvals.gateway.models import AcceptedTool, Offer, definition_digest
from approvals.identity import authority
from audit.proof import kinds
from audit.proof.canonical import JSON
from audit.seals import intact

Access = AcceptedTool.Access


@authority.VersionCache
def _all_accepted(version: authority.Version) -> dict[str, dict[str, AcceptedTool]]:
    by_action: dict[str, dict[str, AcceptedTool]] = {}
    for tool in intact(AcceptedTool.objects.order_by("id")):
        by_action.setdefault(tool.action, {})[tool.name] = tool
    return by_action


def accepted(version: authority.Version, action: str) -> dict[str, AcceptedTool]:
    """By name, with those that are hidden."""
    return _all_accepted(version).get(action, {})


def is_callable(tool: AcceptedTool, offered_digests: Mapping[str, str]) -> bool:
    return tool.access != Access.HIDDEN and offered_digests.get(tool.name) == tool.digest


def accept(
    tx: authority.AuthorityTransaction, action: str, name: str, definition: str, access: str, *, actor: str
) -> None:
    tool = AcceptedTool(id=f"{action} {name}", action=action, name=name, definition=definition, access=access)
    tool.save()
    tx.record(kinds.TOOL_SET, actor=actor, subject=action, tool=name, digest=tool.digest, access=access)


def save_offer(executor: str, definitions: Mapping[str, str] | None, problem: str = "") -> None:
    """Without definitions, those that were listed last stay."""
    fields: JSON = {"problem": problem, "changed_at": timezone.now()}
    if definitions is not None:
        digests = {name: definition_digest(definition) for name, definition in definitions.items()}
        fields |= {"definitions": definitions, "digests": digests}
    Offer.objects.update_or_create(executor=executor, defaults=fields)


def check_arguments(tool: AcceptedTool, arguments: JSON) -> None:
    """Raises InvalidInput unless they fit the schema that was accepted."""
    try:
        custom.require_valid(_validator(tool.definition), arguments, ("arguments",))
    except SchemaError, Unresolvable, RecursionError, re.error, regex.error:
        detail = "The tool's schema is invalid, or refers to one outside itself, so no call can be checked."
        raise exceptions.InvalidInput((("arguments",), detail)) from None


@lru_cache(maxsize=1024)
def _validator(definition: str) -> BoundedValidator:
    schema = orjson.loads(definition)["inputSchema"]
    dialect = validators.validator_for(schema, default=Draft202012Validator)
    dialect.check_schema(schema, format_checker=None)  # type: ignore[call-arg]
    return BoundedValidator(schema, dialect=dialect)
