"""The profile that an agent claims: its model, prompt and tools."""

import re
from typing import Any

from audit.proof import canonical
from audit.proof.canonical import JSON


def digest_of(part: Any) -> str:
    """A part may be given as its digest or as itself: text hashes as UTF-8, anything else as canonical JSON."""
    if isinstance(part, str):
        return part if re.fullmatch(canonical.DIGEST_PATTERN, part) else canonical.digest(part.encode())
    return "" if part is None else canonical.digest(canonical.dumps(part))


def stated_in(claims: JSON | None) -> tuple[str, ...] | None:
    """Empty if it reported none. None if the claims are gone, or leave it to the steps of a run."""
    given = (claims or {}).get("profile", {})
    if (given.get("model") or "").strip():
        return given["model"], digest_of(given.get("prompt")), digest_of(given.get("tools"))
    return None if claims is None or "run" in claims else ()
