"""A session ends when it has been idle too long, and at a fixed time however busy it is.

The database never sees a cookie. It holds a keyed digest of it, and the session's data encrypted under a key that takes
both the cookie and the console's secret. So a row can be neither read, nor altered, nor moved to another cookie.
"""

import base64
import time
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from cryptography.fernet import Fernet, InvalidToken
from django.conf import settings
from django.contrib.sessions.backends import db
from django.contrib.sessions.base_session import AbstractBaseSession
from django.http import HttpRequest
from django.utils import timezone

from approvals.core.batching import BatchLoader
from approvals.operations import sso
from approvals.views import queries
from audit import keys

_TOUCH_EVERY_SECONDS = 30  # so that few requests write the session


@BatchLoader
def _load_data(digests: Sequence[str]) -> list[str | None]:
    found = queries.session_data(digests, timezone.now())
    return [found.get(digest) for digest in digests]


def _digest(session_key: str | None) -> str:
    return keys.mac("session key", session_key)[:40]  # the width of Django's column


class SessionStore(db.SessionStore):
    def load(self) -> dict[str, Any]:
        """As Django's, but with a prepared query that concurrent requests share."""
        if (stored := _load_data(_digest(self.session_key))) and (data := self.decode(stored)):
            return data
        self._session_key = None
        return {}

    def exists(self, session_key: str) -> bool:
        return super().exists(_digest(session_key))

    def delete(self, session_key: str | None = None) -> None:
        if key := session_key or self.session_key:
            super().delete(_digest(key))

    def create_model_instance(self, data: dict[str, Any]) -> AbstractBaseSession:
        row = super().create_model_instance(data)
        row.session_key = _digest(row.session_key)
        return row

    def encode(self, session_dict: dict[str, Any]) -> str:
        return self._cipher().encrypt(self.serializer().dumps(session_dict)).decode()

    def decode(self, session_data: bytes | str) -> dict[str, Any]:
        try:
            data: dict[str, Any] = self.serializer().loads(self._cipher().decrypt(session_data))
        except InvalidToken, ValueError:
            return {}
        return data

    def _cipher(self) -> Fernet:
        return Fernet(base64.urlsafe_b64encode(bytes.fromhex(keys.mac("session data", self.session_key))))

    def _validate_session_key(self, key: str | None) -> bool:
        """Django would pass any cookie on to PostgreSQL, which refuses some."""
        return bool(key and len(key) >= 8 and key.isascii() and key.isalnum())


def begin(request: HttpRequest, person: str, passkey: str) -> None:
    now = time.time()
    request.session.flush()
    request.session.update({"person": person, "passkey": passkey, "began": now, "seen": now})


def set_sso_expiry(request: HttpRequest, lasting: timedelta) -> None:
    request.session["vouched_until"] = time.time() + lasting.total_seconds()


def keep_alive(request: HttpRequest) -> bool:
    """Records the activity and returns True, or ends a session that is past a limit and returns False."""
    session, now = request.session, time.time()
    idle = now - session.get("seen", 0)
    sso_expired = sso.is_enabled() and now >= session.get("vouched_until", 0)
    if sso_expired or idle >= settings.SESSION_IDLE_SECONDS or now - session["began"] >= settings.SESSION_COOKIE_AGE:
        session.flush()
        return False
    if idle >= _TOUCH_EVERY_SECONDS and not _is_background(request):
        session["seen"] = now
    return True


def _is_background(request: HttpRequest) -> bool:
    """Pages refresh their parts by themselves, with no one there."""
    return request.method != "POST" and "HX-Request" in request.headers
