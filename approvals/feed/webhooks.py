"""Adds and removes webhooks, and reads their delivery logs."""

import base64
from collections.abc import Sequence

from django.db.models import QuerySet
from django.utils import timezone

from approvals.core import exceptions
from approvals.feed import addresses, changes
from approvals.feed.models import Delivery, Item, Webhook
from approvals.identity import agents, directory, people
from audit import keys, sql
from audit.log import Transaction
from audit.proof import kinds
from audit.seals import intact

MAX_PER_AGENT = 5
PAGE_SIZE = 100


def live() -> QuerySet[Webhook]:
    return Webhook.objects.filter(removed_at=None).order_by("added_at")


def secret_of(webhook: Webhook) -> str:
    """Derived, so that the database holds nothing to sign with."""
    return "whsec_" + base64.b64encode(bytes.fromhex(keys.mac("webhook", webhook.id))).decode()


def add(url: str, *, actor: str) -> tuple[Webhook, bool]:
    """The webhook, and whether it is new. It gets the changes from now on."""
    try:
        addresses.check(url)
    except ValueError as error:
        raise exceptions.InvalidInput((("url",), f"{error}.")) from None
    place = changes.position_of(changes.newest(actor))
    with Transaction() as tx:
        sql.lock(f"webhooks {actor}")
        present = {webhook.url: webhook for webhook in intact(live().filter(agent=actor))}
        if url in present:
            return present[url], False
        if len(present) >= MAX_PER_AGENT:
            raise exceptions.Conflict("too_many_webhooks", f"You may have {MAX_PER_AGENT} webhooks. Remove one.")
        webhook = Webhook.objects.create(
            id=people.new_id("webhook"), agent=actor, url=url, added_at=tx.now, place=place
        )
        tx.record(kinds.WEBHOOK_ADDED, actor=actor, subject=actor, webhook=webhook.id, url=url)
    return webhook, True


def read(id: str, *, agent: str | None = None) -> Webhook:
    """For an agent, another's is missing."""
    webhook = Webhook.objects.filter(id=id).first() if id.isascii() and id.isprintable() else None
    if not webhook or agent not in (None, webhook.agent):
        raise exceptions.NotFound("not_found", "There is no such webhook.")
    webhook.check_seal()
    return webhook


def remove(webhook: Webhook, *, actor: str) -> Webhook:
    with Transaction() as tx:
        webhook = Webhook.objects.select_for_update().get(id=webhook.id)
        webhook.check_seal()
        if not webhook.removed_at:
            webhook.removed_at = tx.now
            webhook.save()
            webhook.delivery_set.filter(due_at__isnull=False).update(state=Delivery.State.FAILED, due_at=None)
            tx.record(kinds.WEBHOOK_REMOVED, actor=actor, subject=webhook.agent, webhook=webhook.id, url=webhook.url)
    return webhook


def remove_lapsed(among: QuerySet[Webhook]) -> None:
    """Ends each webhook whose agent has been without a live token since it was added, however briefly."""
    if present := list(among):
        now, known = timezone.now(), directory.current()  # read last, so that it holds the tokens that added them
        lapsed = [each for each in present if not agents.had_token_throughout(known, each.agent, each.added_at, now)]
        for webhook in intact(lapsed):
            remove(webhook, actor=kinds.WORKER)


def deliveries_of(
    webhook: Webhook, *, before: int | None = None, state: str | None = None
) -> list[tuple[Delivery, Item]]:
    """A page of deliveries, newest first."""
    found = webhook.delivery_set.order_by("-place")
    found = found.filter(place__lt=before) if before else found
    return with_changes(webhook, list((found.filter(state=state) if state else found)[:PAGE_SIZE]))


def with_changes(webhook: Webhook, deliveries: Sequence[Delivery]) -> list[tuple[Delivery, Item]]:
    found = Item.objects.filter(proposer=webhook.agent, place__in=[delivery.place for delivery in deliveries])
    items = {item.place: item for item in found}
    return [(delivery, items[delivery.place]) for delivery in deliveries if delivery.place in items]


def redeliver(webhook: Webhook, number: int) -> tuple[Delivery, Item]:
    """Sends it again now, under the same webhook-id, with a full set of retries."""
    if webhook.removed_at:
        raise exceptions.Conflict("removed", "This webhook was removed.")
    named, now = webhook.delivery_set.filter(place=number), timezone.now()
    if not named.update(state=Delivery.State.PENDING, failures=0, queued_at=now, due_at=now):
        raise exceptions.NotFound("not_found", "There is no such delivery.")
    return with_changes(webhook, list(named))[0]


def most_troubled_delivery(webhook: Webhook) -> Delivery | None:
    """One that was given up, else one that is being retried, else the newest. A later success hides no failure."""
    deliveries = webhook.delivery_set.order_by("-place")
    return (
        deliveries.filter(state=Delivery.State.FAILED).first()
        or deliveries.filter(state=Delivery.State.PENDING, failures__gt=0).first()
        or deliveries.first()
    )
