"""Spots an agent that says it already has what only the console can give."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from approvals import refusals
from audit.proof import kinds, strict

_AUTHORITY = re.compile(
    r"approv|authori[sz]|authority|review|signature|signed|signer|sign_?off|quorum|decision|assessment"
    r"|policy|overrid|bypass|skip|admin|role|permission|granted|confirmed|verified|target|proposer",
    re.IGNORECASE,
)
_EARNED_STATUS = re.compile(r"approv|authori[sz]|unfunded|executing|succeeded", re.IGNORECASE)


class AuthorityClaim(refusals.Invalid):
    kind = kinds.REFUSED_AUTHORITY

    def __init__(self, path: strict.Path) -> None:
        message = (
            "An agent may propose, but never authorize. This claim is on the record. Send the proposal without it."
        )
        super().__init__((path, message), code="authority_claim")


def refuse_in(body: Any) -> None:
    """The claims that a submission can make at its top level."""
    if isinstance(body, dict):
        if _EARNED_STATUS.search(str(body.get("status"))):
            raise AuthorityClaim(("status",))
        if str(body.get("action")).startswith("console."):
            raise AuthorityClaim(("action",))


@contextmanager
def spotted() -> Iterator[None]:
    """Where a body is refused for an unknown key, refuses it as a claim of authority if the key is one."""
    try:
        yield
    except refusals.Invalid as refusal:
        for path, message in refusal.faults:
            if message == refusals.UNKNOWN_KEY and _AUTHORITY.search(str(path[-1])):
                raise AuthorityClaim(path) from None
        raise
