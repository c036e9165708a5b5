"""A session ends when it has been idle too long, and at a fixed time however busy it is."""

import time
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.contrib.sessions.backends import db
from django.http import HttpRequest
from django.utils import timezone

from approvals.operations import sso
from approvals.together import Together
from audit import sql

_NOTED_EVERY_SECONDS = 30  # so that few requests write the session


@Together
def _stored(keys: Sequence[str | None]) -> list[str | None]:
    live = "SELECT session_key, session_data FROM django_session WHERE session_key = ANY(%s) AND expire_date > %s"
    return [*map(dict(sql.rows(live, [*keys], timezone.now())).get, keys)]


class SessionStore(db.SessionStore):
    def load(self) -> dict[str, Any]:
        """Django's own, but prepared and shared: every signature waits for it twice."""
        if data := _stored(self.session_key):
            return self.decode(data)
        self._session_key = None
        return {}

    def _validate_session_key(self, key: str | None) -> bool:
        """Django would pass any cookie on to PostgreSQL, which refuses some."""
        return bool(key and len(key) >= 8 and key.isascii() and key.isalnum())


def begin(request: HttpRequest, person: str, passkey: str) -> None:
    now = time.time()
    request.session.flush()
    request.session.update({"person": person, "passkey": passkey, "began": now, "seen": now})


def vouch(request: HttpRequest, lasting: timedelta) -> None:
    request.session["vouched_until"] = time.time() + lasting.total_seconds()


def lasts(request: HttpRequest) -> bool:
    """Notes that the person is there, or ends a session that is past a limit."""
    session, now = request.session, time.time()
    idle = now - session.get("seen", 0)
    unvouched = sso.is_on() and now >= session.get("vouched_until", 0)
    if unvouched or idle >= settings.SESSION_IDLE_SECONDS or now - session["began"] >= settings.SESSION_COOKIE_AGE:
        session.flush()
        return False
    if idle >= _NOTED_EVERY_SECONDS and not _is_background(request):
        session["seen"] = now
    return True


def _is_background(request: HttpRequest) -> bool:
    """Pages refresh their parts by themselves, with no one there."""
    return request.method != "POST" and "HX-Request" in request.headers
