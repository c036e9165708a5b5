"""Puts refused requests on the record."""

import time

from approvals.core import text
from approvals.core.exceptions import RequestError, TooManyRequests
from audit import log
from audit.proof import kinds

_last_logged: dict[tuple[str, str], float] = {}


def log_refusal(refusal: RequestError, *, actor: str, request: str) -> None:
    """Logs a refusal. Whatever the refused request began has been rolled back by now."""
    if actor == kinds.ANONYMOUS or isinstance(refusal, TooManyRequests):
        # These cost their caller nothing, and the log is for ever.
        key, now = (refusal.subject or actor, refusal.code), time.monotonic()
        if now < _last_logged.get(key, -60) + 60:
            return
        _last_logged[key] = now
    with log.Transaction() as tx:
        tx.record(
            refusal.kind,
            actor=actor,
            subject=refusal.subject or actor,
            request=text.one_line(request, 200),
            code=refusal.code,
            detail=text.one_line(refusal.detail, 500),
        )
