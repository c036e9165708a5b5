"""An action that the operator defines: a JSON Schema and a summary."""

from collections.abc import Iterator
from typing import Any

from jsonschema import Draft202012Validator as Validator
from jsonschema import ValidationError
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from approvals.actions import placeholders
from approvals.actions.base import PARAMETERS, Action
from approvals.actions.bounded_schema import BoundedValidator, TooCostly
from approvals.core import exceptions, text, validation
from audit.proof.canonical import JSON

_KEYWORDS = {
    *Validator.VALIDATORS,
    *("$schema", "$defs", "$comment", "title", "description", "examples"),
    *("then", "else", "minContains", "maxContains"),
}


class CustomAction(Action):
    def __init__(self, name: str, schema: JSON, summary: str) -> None:
        self.name, self._schema, self._summary = name, schema, summary
        self._validator = BoundedValidator(schema, format_checker=Validator.FORMAT_CHECKER)

    def errors(self) -> Iterator[exceptions.FieldError]:
        """What is wrong with the operator's definition."""
        meta_validator = Validator(Validator.META_SCHEMA, format_checker=Validator.FORMAT_CHECKER)
        if errors := list(meta_validator.iter_errors(self._schema)):
            yield from ((("schema", *error.absolute_path), f"{error.message}.") for error in errors)
            return
        yield from ((("schema",), message) for message in self._unchecked_keywords(self._schema))
        for name in placeholders.names_in(self._summary):
            if name.partition(".")[0] not in self._schema.get("properties", {}):
                yield ("summary",), f"The schema has no property {name}."

    def _unchecked_keywords(self, part: Any) -> Iterator[str]:
        """JSON Schema ignores keywords that it does not know, so a misspelt limit would be no limit."""
        if not isinstance(part, dict):
            return
        yield from (f"{keyword} is not a keyword that is checked." for keyword in part.keys() - _KEYWORDS)
        if "format" in part and part["format"] not in Validator.FORMAT_CHECKER.checkers:
            yield f"The format {part['format']} cannot be checked."
        try:
            Registry().resolver_with_root(DRAFT202012.create_resource(self._schema)).lookup(part.get("$ref", "#"))
        except Unresolvable:
            yield f"{part['$ref']} is not in this schema."
        for inner in DRAFT202012.subresources_of(part):
            yield from self._unchecked_keywords(inner)

    def schema(self) -> JSON:
        return self._schema

    def normalise(self, parameters: JSON) -> JSON:
        require_valid(self._validator, parameters, PARAMETERS)
        return parameters

    def summary(self, parameters: JSON) -> str:
        return placeholders.fill(self._summary, parameters, lambda value: "?" if value is None else value)


def require_valid(validator: BoundedValidator, given: JSON, under: tuple[str, ...]) -> None:
    """Raises InvalidInput, with each error's path under this one."""
    try:
        errors = validator.errors_in(given, at_most=exceptions.MAX_FIELD_ERRORS)
    except TooCostly as error:
        raise exceptions.InvalidInput((under, str(error))) from None
    if found := [each for error in errors for each in _field_errors(error, under)]:
        raise exceptions.InvalidInput(*dict.fromkeys(found))


def _field_errors(error: ValidationError, under: tuple[str, ...]) -> list[exceptions.FieldError]:
    path = (*under, *error.absolute_path)
    given: Any = error.instance
    schema: Any = error.schema
    if error.validator == "required":
        return [((*path, key), "This is required.") for key in schema["required"] if key not in given]
    if error.validator == "additionalProperties" and "patternProperties" not in schema:
        return [((*path, key), validation.UNKNOWN_KEY) for key in given if key not in schema.get("properties", {})]
    return [(path, f"{text.one_line(error.message, 200)}.")]
