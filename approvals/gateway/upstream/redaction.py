"""Removes a server's configured credentials from what it sends back."""

import re
from collections.abc import Mapping
from typing import Any

from approvals.execution.executors.credentials import Credentials

_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASS|AUTH|CREDENTIAL", re.IGNORECASE)
_PUBLIC_NAME = re.compile(r"LANG|LC_.*|TZ|NODE_ENV|(.*_)?(PATH|DIR|FILE|ROOT|LEVEL)", re.IGNORECASE)
_PASSWORD_IN_URL = re.compile(r"://[^/:@]*:([^/@]+)@")
_SHORTEST_UNNAMED_SECRET = 8


class Redaction:
    """Removing every setting would garble results, so some values of `env` are taken as no credential."""

    def __init__(self, headers: Mapping[str, str], env: Mapping[str, str]) -> None:
        values = [value for name, value in env.items() if _is_credential(name, value)]
        values += [password for value in env.values() for password in _PASSWORD_IN_URL.findall(value)]
        self._has_any = bool(headers or values)
        self.credentials = Credentials({**headers, **{f"env {number}": each for number, each in enumerate(values)}})

    def __call__(self, value: Any) -> Any:
        """The same JSON value without them."""
        if not self._has_any:
            return value
        if isinstance(value, str):
            return self.credentials.remove_from_id(value)
        if isinstance(value, dict):
            return {self(key): self(member) for key, member in value.items()}
        return [self(member) for member in value] if isinstance(value, list) else value


def _is_credential(name: str, value: str) -> bool:
    if _SECRET_NAME.search(name):
        return True
    return len(value) >= _SHORTEST_UNNAMED_SECRET and not _PUBLIC_NAME.fullmatch(name)
