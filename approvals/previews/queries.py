from datetime import datetime

from audit import sql


def due_digests(now: datetime, limit: int) -> list[str]:
    statement = "SELECT digest FROM previews_preview WHERE due_at <= %s ORDER BY due_at LIMIT %s"
    return [digest for (digest,) in sql.rows(statement, now, limit)]


def begin_attempt(digest: str, now: datetime, *, retry_at: datetime) -> int | None:
    """The number of this attempt, or None if the preview is not due."""
    statement = """
        UPDATE previews_preview SET due_at = %s, attempts = attempts + 1 WHERE digest = %s AND due_at <= %s
        RETURNING attempts
    """
    return next((attempts for (attempts,) in sql.rows(statement, retry_at, digest, now)), None)
