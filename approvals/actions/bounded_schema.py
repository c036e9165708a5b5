"""JSON Schema validation with a bound on its work, as the operator writes the schema but an agent chooses the input."""

import time
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextvars import ContextVar
from functools import cache
from itertools import islice
from typing import Any

import regex
from jsonschema import Draft202012Validator, ValidationError, validators
from referencing import Registry

from audit.proof.canonical import JSON

MAX_STEPS = 100_000  # a step is one keyword applied to one value
PATTERN_SECONDS = 0.25  # of processor time, for all patterns together

Keyword = Callable[[Any, Any, Any, JSON], Iterable[ValidationError] | None]


class TooCostly(Exception):
    pass


class _Budget:
    def __init__(self) -> None:
        self._steps, self._pattern_seconds = MAX_STEPS, PATTERN_SECONDS

    def spend(self, steps: int = 1) -> None:
        self._steps -= steps
        if self._steps < 0:
            raise TooCostly(f"Checking this against the schema takes more than {MAX_STEPS:,} steps.")

    def matches(self, pattern: str, text: str) -> bool:
        self.spend()
        compiled, began = regex.compile(pattern), time.thread_time()
        try:
            if self._pattern_seconds <= 0:
                raise TimeoutError
            # Other threads may run meanwhile, which Python's own `re` would not let them.
            return bool(compiled.search(text, timeout=self._pattern_seconds, concurrent=True))
        except TimeoutError:
            raise TooCostly("Matching this against the patterns in the schema takes too long.") from None
        finally:
            self._pattern_seconds -= time.thread_time() - began


_budget: ContextVar[_Budget] = ContextVar("budget")


def _pattern(validator: Any, pattern: str, instance: Any, schema: JSON) -> Iterator[ValidationError]:
    if isinstance(instance, str) and not _budget.get().matches(pattern, instance):
        yield ValidationError(f"{instance!r} does not match {pattern!r}")


def _pattern_properties(validator: Any, patterns: JSON, instance: Any, schema: JSON) -> Iterator[ValidationError]:
    for pattern, subschema in patterns.items() if isinstance(instance, dict) else ():
        for key, value in instance.items():
            if _budget.get().matches(pattern, key):
                yield from validator.descend(value, subschema, path=key, schema_path=pattern)


def _with_patterns_resolved(keyword: Keyword) -> Keyword:
    """For a keyword that would match `patternProperties` by itself. It gets the keys that match as `properties`."""

    def apply(validator: Any, value: Any, instance: Any, schema: JSON) -> Iterable[ValidationError] | None:
        if isinstance(instance, dict) and (patterns := schema.get("patternProperties")):
            matched = [key for key in instance if any(_budget.get().matches(each, key) for each in patterns)]
            schema = {name: part for name, part in schema.items() if name != "patternProperties"}
            schema["properties"] = dict.fromkeys(matched, True) | schema.get("properties", {})
        return keyword(validator, value, instance, schema)

    return apply


def _with_quadratic_cost(keyword: Keyword) -> Keyword:
    """For a keyword that looks for each member in a list of all of them."""

    def apply(validator: Any, value: Any, instance: Any, schema: JSON) -> Iterable[ValidationError] | None:
        if isinstance(instance, dict | list):
            _budget.get().spend(len(instance) ** 2 // 1000)
        return keyword(validator, value, instance, schema)

    return apply


def _unique_items(validator: Any, is_required: bool, instance: Any, schema: JSON) -> Iterator[ValidationError]:
    """The library compares each pair of items."""
    if is_required and isinstance(instance, list) and len({_identity(item) for item in instance}) < len(instance):
        yield ValidationError(f"{instance!r} has non-unique elements")


def _identity(value: Any) -> Hashable:
    """Equal just where JSON Schema takes the values as equal: 1 is 1.0, and is not true."""
    _budget.get().spend()
    if isinstance(value, dict):
        return frozenset((key, _identity(member)) for key, member in value.items())
    if isinstance(value, list):
        return tuple(map(_identity, value))
    return repr(int(value) if isinstance(value, float) and value.is_integer() else value)  # text, whose hash is salted


def _counted(keyword: Keyword) -> Keyword:
    def apply(validator: Any, value: Any, instance: Any, schema: JSON) -> Iterable[ValidationError] | None:
        _budget.get().spend()
        return keyword(validator, value, instance, schema)

    return apply


@cache
def _bounded(dialect: Any) -> Any:
    keywords: dict[str, Any] = dialect.VALIDATORS | {
        "pattern": _pattern,
        "patternProperties": _pattern_properties,
        "uniqueItems": _unique_items,
    }
    for name in keywords.keys() & {"additionalProperties", "unevaluatedProperties"}:
        keywords[name] = _with_patterns_resolved(keywords[name])
    for name in keywords.keys() & {"unevaluatedItems", "unevaluatedProperties"}:
        keywords[name] = _with_quadratic_cost(keywords[name])
    counted = {name: _counted(keyword) for name, keyword in keywords.items()}
    return validators.extend(dialect, counted)  # type: ignore[no-untyped-call]


class BoundedValidator:
    def __init__(self, schema: JSON, *, dialect: Any = Draft202012Validator, format_checker: Any = None) -> None:
        # At a `$ref` to a schema that names its dialect, the library would go back to its own keywords.
        schema = {name: part for name, part in schema.items() if name != "$schema"}
        # With an empty registry, no $ref is ever fetched.
        self._validator = _bounded(dialect)(schema, registry=Registry(), format_checker=format_checker)

    def errors_in(self, instance: Any, *, at_most: int) -> list[ValidationError]:
        """Raises TooCostly."""
        token = _budget.set(_Budget())
        errors: list[ValidationError] = []
        try:
            errors.extend(islice(self._validator.iter_errors(instance), at_most))
        except TooCostly:
            if not errors:  # such as `maxItems`, which says more
                raise
        finally:
            _budget.reset(token)
        return errors
