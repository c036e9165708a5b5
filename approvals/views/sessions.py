from django.contrib.sessions.backends import db


class SessionStore(db.SessionStore):
    def _validate_session_key(self, key: str | None) -> bool:
        """Django would pass any cookie on to PostgreSQL, which refuses some."""
        return bool(key and len(key) >= 8 and key.isascii() and key.isalnum())
