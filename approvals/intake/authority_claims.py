"""Spots an agent that says it already has what only the console can give."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from approvals.core import exceptions, validation
from audit.proof import kinds, strict_json

_WORD_BREAK = re.compile(r"[^A-Za-z]+|(?<=[a-z])(?=[A-Z])")
_AUTHORITY_ANYWHERE = re.compile(
    r"(pre|auto)?(approv|authori[sz])\w*|authority|review(s|ed|ers?)?|(counter)?sign(ed|ers?|atures?|off)"
    r"|quorum|override|bypass"
)
_AUTHORITY_ALONE = {"admin", "assessment", "decision", "permissions", "policy", "proposer", "role", "roles", "target"}
_EARNED_STATUS = re.compile(r"(pre|auto)?[_ -]?(approved|authori[sz]ed)|unfunded|executing|succeeded")


class AuthorityClaim(exceptions.InvalidInput):
    kind = kinds.REFUSED_AUTHORITY

    def __init__(self, path: strict_json.Path) -> None:
        message = "An agent may propose, but never authorize. This claim is on the record. Send the request without it."
        super().__init__((path, message), code="authority_claim")


def _claims_authority(key: str) -> bool:
    words = _WORD_BREAK.split(key[:200])
    return key.lower() in _AUTHORITY_ALONE or any(_AUTHORITY_ANYWHERE.fullmatch(word.lower()) for word in words)


def refuse_keys(body: Any) -> None:
    for key in body if isinstance(body, dict) else ():
        if _claims_authority(key):
            raise AuthorityClaim((key,))


def refuse_in_submission(body: Any) -> None:
    refuse_keys(body)
    if isinstance(body, dict):
        if _EARNED_STATUS.fullmatch(str(body.get("status")).strip().lower()):
            raise AuthorityClaim(("status",))
        if str(body.get("action")).startswith("console."):
            raise AuthorityClaim(("action",))


@contextmanager
def refuse_in_unknown_keys() -> Iterator[None]:
    """Where a body is refused for an unknown key, at any depth, refuses it as a claim if the key is one."""
    try:
        yield
    except exceptions.InvalidInput as refusal:
        for path, message in refusal.field_errors:
            if message == validation.UNKNOWN_KEY and _claims_authority(str(path[-1])):
                raise AuthorityClaim(path) from None
        raise
