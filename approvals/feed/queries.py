from collections.abc import Iterable
from datetime import datetime

from approvals.feed.models import Item, Webhook
from approvals.proposals.models import Proposal
from audit import sql


def has_arrivals(proposer: str) -> bool:
    return bool(sql.rows("SELECT 1 FROM feed_arrival WHERE proposer = %s ORDER BY id LIMIT 1", proposer))


def proposers_with_arrivals() -> list[str]:
    return [proposer for (proposer,) in sql.rows("SELECT DISTINCT proposer FROM feed_arrival")]


def move_arrivals_to_feed(proposer: str, limit: int, *, notification: str) -> int:
    """Numbers the changes in the oldest arrivals, tells the web servers, and returns how many arrivals it took."""
    statement = f"""
        WITH arrived AS (
            DELETE FROM feed_arrival WHERE id = ANY(ARRAY(
                SELECT id FROM feed_arrival WHERE proposer = %s ORDER BY id LIMIT {limit:d}
            )) RETURNING id, proposer, changes
        ), placed AS (
            INSERT INTO feed_item (proposer, place, proposal, status, revision, at)
            SELECT proposer, (SELECT coalesce(max(place), 0) FROM feed_item WHERE proposer = %s)
                + row_number() OVER (ORDER BY id, at, proposal), proposal, status, revision, at
            FROM arrived,
                jsonb_to_recordset(changes) AS change(proposal text, status text, revision int, at timestamptz)
        )
        SELECT count(*), pg_notify('proposal_status', %s) FROM arrived
    """
    [(count, _)] = sql.rows(statement, proposer, proposer, notification)
    return int(count)


def items_between(proposer: str, first: int, last: int) -> list[Item]:
    return sql.select(Item, "WHERE proposer = %s AND place BETWEEN %s AND %s ORDER BY place", proposer, first, last)


def proposals_by_id(ids: Iterable[str]) -> list[Proposal]:
    return sql.select(Proposal, "WHERE id = ANY(%s)", list(ids))


def newest_proposals(
    proposer: str, statuses: Iterable[str], before_time: datetime | None, before_id: str, limit: int
) -> list[Proposal]:
    """One short walk down the index for each status, however many proposals there are."""
    tail = """
        WHERE id = ANY(ARRAY(
            SELECT newest.id FROM unnest(%s::text[]) AS asked(status), LATERAL (
                SELECT id, submitted_at FROM proposals_proposal
                WHERE proposer = %s AND status = asked.status AND (submitted_at, id) < (%s::text::timestamptz, %s)
                ORDER BY submitted_at DESC, id DESC LIMIT %s
            ) newest ORDER BY submitted_at DESC, id DESC LIMIT %s
        )) ORDER BY submitted_at DESC, id DESC
    """
    distinct_statuses = list({str(status) for status in statuses})
    before = before_time.isoformat() if before_time else "infinity"
    return sql.select(Proposal, tail, distinct_statuses, proposer, before, before_id, limit, limit)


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
