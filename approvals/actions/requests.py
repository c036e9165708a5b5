"""Builds the HTTP request that carries out a proposal, from a template in the policy and the proposal's values."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from approvals.actions.base import PARAMETERS, Payment
from approvals.core import exceptions
from audit.proof import canonical
from audit.proof.canonical import JSON

PROPOSAL = "proposal"
PAYING_ACCOUNT = "paying_account"
AMOUNTS = ("amount_major", "amount_minor")
REFERENCE = "reference"  # in a look-up, what the target called the order
ALL_PARAMETERS = "parameters"  # reaches a parameter whose name is one of these
RESERVED = (PROPOSAL, PAYING_ACCOUNT, *AMOUNTS, ALL_PARAMETERS)

MAX_PATH_LENGTH = 8000
_REFERENCE_PLACEHOLDER = f"{{{REFERENCE}}}"
_DOT_SEGMENTS = ("", ".", "..")
_TOKEN = re.compile(r"\{\{|\}\}|\{([^{}]*)\}")  # a doubled brace stands for one
_ABSENT = object()


def names_in(template: str) -> list[str]:
    return [token[1] for token in _TOKEN.finditer(template) if token[1] is not None]


def has_stray_brace(template: str) -> bool:
    return bool(re.search(r"[{}]", _TOKEN.sub("", template)))


def check_path(template: str) -> str:
    """Raises ValueError unless this is a path, with or without a query, that is sent just as it is written."""
    literal = re.sub(r"\{[^{}]*\}", "x", template)
    if not literal.startswith("/") or not template.startswith("/"):
        raise ValueError("Give a path that begins with /. The host is in executors.yaml")
    if odd := re.search(r"[^A-Za-z0-9\-._~!$&'()*+,;=:@/?\[\]%]|%(?![0-9A-Fa-f]{2})", literal):
        raise ValueError(f'Write "{odd[0]}" as {quote(odd[0], safe="")} in a path')
    segments = literal.partition("?")[0].lower().replace("%2e", ".").removesuffix("/").split("/")[1:]
    if any(segment in _DOT_SEGMENTS for segment in segments):
        raise ValueError('No segment of a path can be empty, "." or ".."')
    return template


def with_reference(path: str, reference: str) -> str | None:
    """A look-up's path, completed. None if it needs a reference, and this is not one that can be part of a path."""
    if _REFERENCE_PLACEHOLDER in path and reference in _DOT_SEGMENTS:
        return None
    return path.replace(_REFERENCE_PLACEHOLDER, quote(reference, safe=""))


class Builder:
    """Fills in templates for one proposal. Raises InvalidInput, naming the parameter, rather than guess."""

    def __init__(self, proposal: str, parameters: JSON, payment: Payment | None, paying_account: str | None) -> None:
        self._values = {**parameters, PROPOSAL: proposal, PAYING_ACCOUNT: paying_account, ALL_PARAMETERS: parameters}
        if payment:
            self._values |= {"amount_major": payment.decimal_amount, "amount_minor": payment.amount}

    def path(self, template: str, *, is_look_up: bool = False) -> str:
        """A look-up keeps {reference}, which is not known yet. No value can forge that, as its braces are encoded."""

        def encode(token: re.Match[str]) -> str:
            return token[0] if is_look_up and token[1] == REFERENCE else quote(self._text_of(token[1]), safe="")

        path, mark, query = template.partition("?")
        segments = []
        for segment in path.split("/"):
            segments.append(_TOKEN.sub(encode, segment))
            if (names := names_in(segment)) and segments[-1] in _DOT_SEGMENTS:
                raise _refusal(names[0], 'This is a segment of an address, so it cannot be empty, "." or "..".')
        filled = "/".join(segments) + mark + _TOKEN.sub(encode, query)
        if len(filled) > MAX_PATH_LENGTH:
            detail = f"These would make an address of over {MAX_PATH_LENGTH:,} characters."
            raise exceptions.InvalidInput((PARAMETERS, detail))
        return filled

    def json(self, template: Any) -> Any:
        """A member that is just the placeholder of an absent parameter is left out."""
        if isinstance(template, dict):
            return {key: self.json(member) for key, member in template.items() if not self._is_absent(member)}
        if isinstance(template, list):
            return [self.json(item) for item in template]
        if not isinstance(template, str):
            return template
        if name := _sole_placeholder(template):
            return self._required(name)
        return _TOKEN.sub(lambda token: token[0][0] if token[1] is None else self._text_of(token[1]), template)

    def form(self, template: JSON) -> dict[str, str]:
        """The fields of a form. What is nested gets a name such as metadata[order] or items[0]."""
        pairs = [pair for name, value in self.json(template).items() for pair in _form_fields(name, value)]
        if len(fields := dict(pairs)) < len(pairs):
            raise exceptions.InvalidInput((PARAMETERS, "These would give the request one form field twice."))
        return fields

    def _find(self, name: str) -> Any:
        value: Any = self._values
        for key in name.split("."):
            value = value.get(key, _ABSENT) if isinstance(value, dict) else _ABSENT
        return value

    def _is_absent(self, template: Any) -> bool:
        name = _sole_placeholder(template) if isinstance(template, str) else None
        return name is not None and self._find(name) is _ABSENT

    def _required(self, name: str) -> Any:
        if (value := self._find(name)) is _ABSENT:
            raise _refusal(name, "This is required, as the request is made from it.")
        return value

    def _text_of(self, name: str) -> str:
        value = self._required(name)
        if value is None or isinstance(value, dict | list):
            raise _refusal(name, "The request has this inside text, so it must be a string, a number or a boolean.")
        return _as_text(value)


def _sole_placeholder(template: str) -> str | None:
    token = _TOKEN.fullmatch(template)
    return token[1] if token else None


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else canonical.dumps(value).decode()


def _form_fields(name: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, list):
        value = {str(index): item for index, item in enumerate(value)}
    if isinstance(value, dict):
        for key, member in value.items():
            if not key or "[" in key or "]" in key:
                raise exceptions.InvalidInput(
                    (PARAMETERS, "A key that goes into a form cannot be empty or hold [ or ].")
                )
            yield from _form_fields(f"{name}[{key}]", member)
    elif value is not None:  # a form has no null
        yield name, _as_text(value)


def _refusal(name: str, message: str) -> exceptions.InvalidInput:
    return exceptions.InvalidInput(((*PARAMETERS, *name.removeprefix(f"{ALL_PARAMETERS}.").split(".")), message))
