"""Posts the feed to each webhook, in a task of its own, so that a dead endpoint delays no other."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db import connection, transaction
from django.utils import timezone

from approvals.feed import changes, queries, transport, webhooks
from approvals.feed.models import Delivery, Item, Webhook
from audit import sql
from audit.proof import kinds

RETRY_SECONDS = (5, 60, 300, 1800, 2 * 3600, 5 * 3600, 10 * 3600, 24 * 3600)
KEPT_FOR = timedelta(days=30)
_LEASE = timedelta(seconds=transport.BATCH_SECONDS + 6 * transport.ANSWER_SECONDS)
_BATCH_SIZE = 200
_MAX_ATTEMPTS_KEPT = 20

_CONNECTIONS = threading.Semaphore(2)


class _Batch(NamedTuple):
    webhook: Webhook
    delivery_ids: list[int]
    items: list[Item]
    leased_until: datetime


def due_webhooks() -> list[str]:
    return queries.webhooks_with_work(timezone.now())


def deliver(webhook_id: str) -> None:
    """Posts one batch of the deliveries that are due."""
    with _brief_connection():
        batch = _lease_batch(webhook_id)
    if batch:
        attempts = transport.post_all(batch.webhook, batch.items)
        with _brief_connection():
            _record(batch, attempts)


@contextmanager
def _brief_connection() -> Iterator[None]:
    """Hundreds of endpoints may be slow at once, so no database connection is held while one is posted to."""
    with _CONNECTIONS:
        try:
            yield
        finally:
            connection.close()


def _lease_batch(webhook_id: str) -> _Batch | None:
    selected = webhooks.live().filter(id=webhook_id)
    webhooks.remove_lapsed(selected.all())
    for agent in selected.values_list("agent", flat=True):
        changes.assign_positions(agent)
    now = timezone.now()
    with transaction.atomic():
        webhook = selected.select_for_update(skip_locked=True).first()
        if not webhook or not webhook.is_intact():
            return None
        queries.queue_deliveries(webhook, now)
        due = webhook.delivery_set.filter(due_at__lte=now).order_by("due_at", "place")[:_BATCH_SIZE]
        found = webhooks.with_changes(webhook, list(due))
        delivery_ids = [delivery.id for delivery, _ in found]
        Delivery.objects.filter(id__in=delivery_ids).update(due_at=now + _LEASE)
    return _Batch(webhook, delivery_ids, [item for _, item in found], now + _LEASE) if found else None


def _record(batch: _Batch, attempts: list[transport.Attempt]) -> None:
    now = timezone.now()
    made = dict(zip(batch.delivery_ids, attempts, strict=False))
    with transaction.atomic():
        Webhook.objects.select_for_update().get(id=batch.webhook.id)  # first, as removal takes them in this order
        rows = list(Delivery.objects.select_for_update().filter(id__in=batch.delivery_ids))
        for delivery in rows:
            if attempt := made.get(delivery.id):
                delivery.attempts = [*delivery.attempts, attempt._asdict()][-_MAX_ATTEMPTS_KEPT:]
            if delivery.due_at == batch.leased_until:  # or else it was queued again, or removed, meanwhile
                _schedule(delivery, attempt, now)
        sql.update(rows)
    if any(attempt.status == transport.GONE for attempt in attempts):
        webhooks.remove(batch.webhook, actor=kinds.WORKER)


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
