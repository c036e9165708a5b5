"""Removes an executor's credentials from text that came back from its target."""

import base64
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from urllib.parse import quote, quote_plus

REMOVED = "[credential]"
_PUBLIC_HEADER = re.compile(r"accept(-.*)?|content-.*|user-agent|(.*-)?version", re.IGNORECASE)
_TELLING_LENGTH = 8  # fewer characters than this turn up inside other words by chance


class Credentials:
    """Every configured header counts as one, except those that name a media type, a client or a version."""

    def __init__(self, headers: Mapping[str, str]) -> None:
        secrets = {
            part for name, value in headers.items() if not _PUBLIC_HEADER.fullmatch(name) for part in _parts(value)
        }
        spellings = {
            spell(secret) for secret in secrets if secret for spell in (str, _url_encoded, quote_plus, _base64)
        }
        self._pattern = "|".join(map(_pattern_of, sorted(spellings, key=len, reverse=True)))
        self._fragments = {fragment for spelling in spellings for fragment in _fragments(spelling)}

    def remove_from_id(self, text: str) -> str:
        """Whole credentials alone: a provider's ids and keys can share the account's number."""
        return re.sub(self._pattern, REMOVED, text) if self._pattern else text

    def remove_from_message(self, text: str) -> str:
        """Also each word that holds part of a credential, as an error message may cut one short."""
        return re.sub(
            r"\S+",
            lambda word: word[0] if self._fragments.isdisjoint(_fragments(word[0])) else REMOVED,
            self.remove_from_id(text),
        )


def _parts(value: str) -> Iterator[str]:
    """The value, and what a target may take out of it: a token, a cookie's value, or a user and a password."""
    yield value
    scheme, _, token = value.partition(" ")
    yield token.strip()
    yield from re.findall(r'="?([^\s",;=][^\s",;]*)', value)
    if scheme.lower() == "basic":
        with suppress(ValueError):
            yield from base64.b64decode(token + "==").decode().split(":", 1)


def _url_encoded(secret: str) -> str:
    return quote(secret, safe="")


def _base64(secret: str) -> str:
    return base64.b64encode(secret.encode()).decode().rstrip("=")


def _pattern_of(secret: str) -> str:
    return re.escape(secret) if len(secret) >= _TELLING_LENGTH else rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])"


def _fragments(text: str) -> Iterator[str]:
    return (text[start : start + _TELLING_LENGTH] for start in range(len(text) - _TELLING_LENGTH + 1))
