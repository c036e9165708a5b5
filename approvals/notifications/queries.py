from collections.abc import Sequence
from datetime import datetime

from approvals.notifications.models import Notice
from audit import sql


def log_entries(start: int, end: int) -> list[tuple[int, str, str, str, datetime]]:
    """Index, kind, subject, actor and time. Leaves are numbered after their commit, so a cursor misses none."""
    statement = """
        SELECT l.index, e.kind, e.subject, e.actor, e.time FROM audit_leaf l JOIN audit_entry e ON e.id = l.entry_id
        WHERE l.index >= %s AND l.index < %s ORDER BY l.index
    """
    return sql.rows(statement, start, end)


def due_recipients(now: datetime, *, noted_before: datetime, sent_before: datetime, urgent: bool) -> set[str]:
    """Those with a notice of that urgency from before one time, and no message since the other."""
    statement = """
        SELECT recipient FROM notifications_notice n WHERE NOT done AND urgent = %s AND noted_at <= %s AND NOT EXISTS
        (SELECT FROM notifications_outlet o WHERE o.recipient = n.recipient AND (free_at > %s OR sent_at > %s))
        GROUP BY 1
    """
    return {recipient for (recipient,) in sql.rows(statement, urgent, noted_before, now, sent_before)}


def lease_outlet(recipient: str, now: datetime, *, until: datetime) -> int | None:
    """How many messages to the recipient have failed in a row, or None if it is too soon for another."""
    statement = """
        INSERT INTO notifications_outlet AS o (recipient, free_at, failures, trouble) VALUES (%s, %s, 0, '')
        ON CONFLICT (recipient) DO UPDATE SET free_at = excluded.free_at WHERE o.free_at <= %s RETURNING failures
    """
    return next((failures for (failures,) in sql.rows(statement, recipient, until, now)), None)


def mark_done(recipient: str, notices: Sequence[Notice]) -> None:
    statement = """
        UPDATE notifications_notice SET done = true WHERE recipient = %s AND NOT done
        AND (proposal, reason, about) IN (SELECT * FROM unnest(%s::text[], %s::text[], %s::text[]))
    """
    proposals = [notice.proposal for notice in notices]
    reasons = [notice.reason for notice in notices]
    sql.rows(statement, recipient, proposals, reasons, [notice.about for notice in notices])
