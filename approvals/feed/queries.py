from datetime import datetime

from approvals.feed.models import Webhook
from audit import sql


def webhooks_with_work(now: datetime) -> list[str]:
    statement = """
        SELECT id FROM feed_webhook t WHERE removed_at IS NULL AND (
            EXISTS (SELECT FROM feed_arrival WHERE proposer = t.agent)
            OR EXISTS (SELECT FROM feed_item WHERE proposer = t.agent AND place > t.place)
            OR EXISTS (SELECT FROM feed_delivery WHERE webhook_id = t.id AND due_at <= %s)
        ) AND NOT EXISTS (SELECT FROM audit_alarm WHERE subject = t.id)
    """
    return [id for (id,) in sql.rows(statement, now)]


def queue_deliveries(webhook: Webhook, now: datetime) -> None:
    """Adds a delivery for each change after the webhook's position in the feed, and moves that position on."""
    statement = """
        WITH queued AS (
            INSERT INTO feed_delivery (webhook_id, place, state, failures, attempts, queued_at, due_at)
            SELECT %s, place, 'pending', 0, '[]', %s, %s FROM feed_item
            WHERE proposer = %s AND place > %s ORDER BY place LIMIT 5000 RETURNING place
        )
        UPDATE feed_webhook SET place = (SELECT max(place) FROM queued) WHERE id = %s AND EXISTS (SELECT FROM queued)
    """
    sql.rows(statement, webhook.id, now, now, webhook.agent, webhook.place, webhook.id)
