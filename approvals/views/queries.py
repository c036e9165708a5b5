"""The raw SQL behind the pages."""

from collections.abc import Sequence
from datetime import datetime

from audit import sql


def session_data(keys: Sequence[str], now: datetime) -> dict[str, str]:
    """The data of each of these sessions that has not expired. Every signature reads its session twice."""
    statement = "SELECT session_key, session_data FROM django_session WHERE session_key = ANY(%s) AND expire_date > %s"
    return dict(sql.rows(statement, list(keys), now))
