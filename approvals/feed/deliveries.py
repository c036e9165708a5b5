"""Follows the feed for each webhook. Each has a thread while it posts, so a dead one delays no other."""

import threading
from concurrent.futures import Future
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db import transaction
from django.utils import timezone

from approvals.feed import transport, webhooks
from approvals.feed.models import Delivery, Item, Webhook
from audit import sql
from audit.proof import kinds

RETRY_SECONDS = (5, 60, 300, 1800, 2 * 3600, 5 * 3600, 10 * 3600, 24 * 3600)
KEPT_FOR = timedelta(days=30)
_LEASE = timedelta(seconds=transport.ROUND_SECONDS + 6 * transport.ANSWER_SECONDS)
_IN_A_ROUND = 200
_ATTEMPTS_KEPT = 20

_WITH_WORK = """
    WHERE removed_at IS NULL AND (
        EXISTS (SELECT FROM feed_item WHERE proposer = t.agent AND place > t.place)
        OR EXISTS (SELECT FROM feed_delivery WHERE webhook_id = t.id AND due_at <= %s)
    ) AND NOT EXISTS (SELECT FROM audit_alarm WHERE subject = t.id)
"""
_QUEUE = """
    WITH queued AS (
        INSERT INTO feed_delivery (webhook_id, place, state, failures, attempts, queued_at, due_at)
        SELECT %s, place, 'pending', 0, '[]', %s, %s FROM feed_item
        WHERE proposer = %s AND place > %s ORDER BY place LIMIT 5000 RETURNING place
    )
    UPDATE feed_webhook SET place = (SELECT max(place) FROM queued) WHERE id = %s AND EXISTS (SELECT FROM queued)
"""


class _Round(NamedTuple):
    webhook: Webhook
    leased: list[int]
    until: datetime
    attempts: Future[list[transport.Attempt]]


class Courier:
    def __init__(self) -> None:
        self.rounds: dict[str, _Round] = {}

    def turn(self) -> None:
        for id in [id for id, round in self.rounds.items() if round.attempts.done()]:
            _record(self.rounds.pop(id))
        webhooks.remove_lapsed()
        for (id,) in sql.rows(f"SELECT id FROM feed_webhook t {_WITH_WORK}", timezone.now()):
            if id not in self.rounds and (round := _begin(id)):
                self.rounds[id] = round


def _begin(id: str) -> _Round | None:
    now = timezone.now()
    with transaction.atomic():
        webhook = webhooks.live().select_for_update(skip_locked=True).filter(id=id).first()
        if not webhook or not webhook.is_intact():
            return None
        sql.rows(_QUEUE, id, now, now, webhook.agent, webhook.place, id)
        due = webhook.delivery_set.filter(due_at__lte=now).order_by("due_at", "place")[:_IN_A_ROUND]
        found = webhooks.with_changes(webhook, list(due))
        leased = [delivery.id for delivery, _ in found]
        Delivery.objects.filter(id__in=leased).update(due_at=now + _LEASE)
    if not found:
        return None
    round = _Round(webhook, leased, now + _LEASE, Future())
    threading.Thread(target=_post, args=(round, [item for _, item in found]), daemon=True).start()
    return round


def _post(round: _Round, items: list[Item]) -> None:
    try:
        round.attempts.set_result(transport.post_all(round.webhook, items))
    except Exception as error:
        round.attempts.set_exception(error)


def _record(round: _Round) -> None:
    attempts, now = round.attempts.result(), timezone.now()
    made = dict(zip(round.leased, attempts, strict=False))
    with transaction.atomic():
        Webhook.objects.select_for_update().get(id=round.webhook.id)  # first, as removal takes them in this order
        rows = list(Delivery.objects.select_for_update().filter(id__in=round.leased))
        for delivery in rows:
            if attempt := made.get(delivery.id):
                delivery.attempts = [*delivery.attempts, attempt._asdict()][-_ATTEMPTS_KEPT:]
            if delivery.due_at == round.until:  # or else it was queued again, or removed, meanwhile
                _schedule(delivery, attempt, now)
        sql.update(rows)
    if any(attempt.status == transport.GONE for attempt in attempts):
        webhooks.remove(round.webhook, actor=kinds.WORKER)


def _schedule(delivery: Delivery, attempt: transport.Attempt | None, now: datetime) -> None:
    if not attempt:
        delivery.due_at = delivery.queued_at
    elif attempt.delivered:
        delivery.state, delivery.due_at = Delivery.State.DELIVERED, None
    elif delivery.failures < len(RETRY_SECONDS):
        delivery.due_at = now + timedelta(seconds=RETRY_SECONDS[delivery.failures])
        delivery.failures += 1
    else:
        delivery.state, delivery.due_at = Delivery.State.FAILED, None


def delete_old() -> None:
    Delivery.objects.filter(queued_at__lt=timezone.now() - KEPT_FOR).delete()
