"""Text with {placeholders} for parameters, as in an operator's summaries and URLs."""

import json
import re
from collections.abc import Callable
from typing import Any

from audit.proof.canonical import JSON

_PLACEHOLDER = re.compile(r"\{([^{}]*)\}")


def names_in(template: str) -> list[str]:
    return _PLACEHOLDER.findall(template)


def fill(template: str, parameters: JSON, quote: Callable[[str | None], str]) -> str:
    """A placeholder may reach into objects: {patient.id}. `quote` gets None for a parameter that is absent."""

    def substitute(placeholder: re.Match[str]) -> str:
        value: Any = parameters
        for key in placeholder[1].split("."):
            value = value.get(key) if isinstance(value, dict) else None
        return quote(value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False))

    return _PLACEHOLDER.sub(substitute, template)
