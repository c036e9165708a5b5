from celery import shared_task

from approvals.feed import deliveries, webhooks


@shared_task
def deliver_webhook(webhook_id: str) -> None:
    deliveries.deliver(webhook_id)


@shared_task
def remove_lapsed_webhooks() -> None:
    webhooks.remove_lapsed(webhooks.live())


@shared_task
def delete_old_deliveries() -> None:
    deliveries.delete_old()
