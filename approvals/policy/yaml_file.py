"""Reads a YAML file against a schema, and says on which line each error is."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import pydantic
import yaml

from approvals.core import exceptions, validation
from audit.proof import strict_json
from audit.proof.strict_json import Path

MAX_BYTES = 500_000
_MAX_DEPTH = 64


class ConfigError(ValueError):
    def __init__(self, messages: Iterable[str]) -> None:
        self.messages = list(messages)
        super().__init__("\n".join(self.messages))


class _Unquoted(str):
    """A scalar that was written without quotes."""


def typed(value: Any) -> Any:
    """For a part of a file that is free-form: reads each unquoted scalar as JSON would, if JSON can."""
    if isinstance(value, dict):
        return {str(key): typed(member) for key, member in value.items()}
    if isinstance(value, list):
        return [typed(member) for member in value]
    if isinstance(value, _Unquoted):
        with suppress(strict_json.MalformedJSON):
            read = strict_json.loads(value.encode())
            return float(read) if type(read) is int and "." in value else read
    return str(value)


class YamlFile:
    """Every scalar stays text until the schema says what it is, so NO is not false and 0.1 is not rounded."""

    def __init__(self, source: str) -> None:
        self._lines: dict[Path, int] = {(): 1}
        if len(source.encode()) > MAX_BYTES:
            raise ConfigError([f"The file is larger than {MAX_BYTES:,} bytes."])
        try:
            self._refuse_aliases_and_depth(source)
            root = yaml.compose(source, yaml.CBaseLoader)
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise ConfigError([f"line {line}: This is not valid YAML: {error.problem}."]) from None
        except yaml.YAMLError as error:
            raise ConfigError([f"This is not valid YAML: {error}."]) from None
        self.data = self._to_python(root, ()) if root else {}

    def validate[Model: pydantic.BaseModel](self, schema: type[Model]) -> Model:
        try:
            return schema.model_validate(self.data)
        except pydantic.ValidationError as error:
            errors = validation.field_errors(error)
            raise self.errors(
                (path, message.replace("a JSON object", "a mapping")) for path, message in errors
            ) from None

    def errors(self, errors: Iterable[exceptions.FieldError]) -> ConfigError:
        return ConfigError(
            f"line {self._line_of(path)}{', ' if path else ''}{exceptions.field_name(path)}: {message}"
            for path, message in errors
        )

    def _line_of(self, path: Path) -> int:
        return self._lines.get(path) or self._line_of(path[:-1])

    def _refuse_aliases_and_depth(self, source: str) -> None:
        depth = 0
        for event in yaml.parse(source, yaml.CBaseLoader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if getattr(event, "tag", None):
                problem = 'YAML takes a leading ! for a tag, and would drop it. Put the whole value in "quotes".'
            elif getattr(event, "anchor", None):
                problem = "Write the value out: whoever reviews this file should not have to follow aliases."
            elif depth > _MAX_DEPTH:
                problem = f"This is nested more than {_MAX_DEPTH} levels deep."
            else:
                continue
            raise ConfigError([f"line {event.start_mark and event.start_mark.line + 1}: {problem}"])

    def _to_python(self, node: yaml.Node, path: Path) -> Any:
        self._lines.setdefault(path, node.start_mark.line + 1)
        if isinstance(node, yaml.SequenceNode):
            return [self._to_python(item, (*path, number)) for number, item in enumerate(node.value)]
        if not isinstance(node, yaml.MappingNode):
            return node.value if getattr(node, "style", None) else _Unquoted(node.value)
        members = {}
        for key, value in node.value:
            name = key.value if isinstance(key, yaml.ScalarNode) else "?"
            self._lines[*path, name] = key.start_mark.line + 1
            if name in members:
                raise self.errors([((*path, name), "This key is a duplicate.")])
            members[name] = self._to_python(value, (*path, name))
        return members
