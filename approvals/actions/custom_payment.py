"""An operator's action that moves money."""

from collections.abc import Iterator
from typing import Any

from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from approvals.actions import fields, payment_mapping
from approvals.actions.base import PARAMETERS, Payment
from approvals.actions.custom import CustomAction
from approvals.actions.payment_mapping import PaymentMapping
from approvals.core import exceptions, validation
from audit.proof.canonical import JSON

_DUPLICATE_OF = "duplicate_of"


class _NamedDuplicate(validation.StrictModel):
    duplicate_of: fields.DuplicateOf = None


class CustomPayment(CustomAction):
    template = "actions/custom_payment.html"

    def __init__(self, name: str, schema: JSON, summary: str, mapping: PaymentMapping) -> None:
        super().__init__(name, schema, summary)
        self.mapping = mapping
        self._properties = top_level_properties(schema)

    @property
    def has_whole_amount(self) -> bool:
        """Whether the schema allows the amount no decimals, as it would if that were in cents."""
        described = self._schema.get("properties", {}).get(self.mapping.pointers["amount"].parts[0])
        return isinstance(described, dict) and described.get("type") in ("integer", ["integer"])

    def errors(self) -> Iterator[exceptions.FieldError]:
        yield from super().errors()
        for key, pointer in self.mapping.pointers.items():
            if pointer.parts[0] not in self._properties:
                yield ("payment", key), f"The schema has no property {pointer.parts[0]}."

    def normalise(self, parameters: JSON) -> JSON:
        own = dict(parameters)
        if _DUPLICATE_OF in own and _DUPLICATE_OF not in self._properties:  # the console's, whatever the schema allows
            validation.validate(_NamedDuplicate, {_DUPLICATE_OF: own.pop(_DUPLICATE_OF)}, PARAMETERS)
        self.payment(super().normalise(own))
        return parameters

    def target(self, parameters: JSON) -> JSON:
        return super().target(parameters) | {"payment": self.mapping.to_json()}

    def payment(self, parameters: JSON) -> Payment:
        return self.mapping.read(self.name, parameters)

    def with_payment(self, parameters: JSON, payment: Payment) -> JSON:
        return self.mapping.write(parameters, payment)


def implied_mapping(schema: JSON) -> PaymentMapping | None:
    """An action with `amount` and `currency` is a payment, unless its policy says otherwise."""
    return payment_mapping.IMPLIED if {"amount", "currency"} <= top_level_properties(schema) else None


def top_level_properties(schema: JSON) -> set[str]:
    """The names that a schema gives its parameters, in any of its branches. The schema may yet prove invalid."""
    resolver = Registry().resolver_with_root(DRAFT202012.create_resource({**schema, "$id": "urn:schema"}))
    names: set[str] = set()
    parts: list[Any] = [schema]
    followed = set()
    while parts:
        if not isinstance(part := parts.pop(), dict):
            continue
        for listed in (part.get("properties"), part.get("required")):
            names.update(map(str, listed) if isinstance(listed, dict | list) else ())
        parts += [part.get("then"), part.get("else")]
        for branches in (part.get("allOf"), part.get("anyOf"), part.get("oneOf")):
            parts += branches if isinstance(branches, list) else []
        if isinstance(reference := part.get("$ref"), str) and reference not in followed:
            followed.add(reference)
            try:
                parts.append(resolver.lookup(reference).contents)
            except Unresolvable, AttributeError, TypeError, ValueError:
                continue  # which `errors` reports
    return names
