"""Raw SQL for rate limits. Their table is unlogged, so it has no model."""

from audit import sql


def count_request(key: str, minute: int) -> int:
    """Adds one to a key's count for the minute, and returns the count."""
    [(count,)] = sql.rows(
        """
        INSERT INTO operations_tally AS t (key, minute, count) VALUES (%s, %s, 1)
        ON CONFLICT (key) DO UPDATE
        SET count = CASE WHEN t.minute < excluded.minute THEN 1 ELSE t.count + 1 END,
            minute = greatest(t.minute, excluded.minute)
        RETURNING count
        """,
        key,
        minute,
    )
    return int(count)


def delete_counts_before(minute: int) -> None:
    sql.rows("DELETE FROM operations_tally WHERE minute < %s", minute)
