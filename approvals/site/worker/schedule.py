"""Every scheduled task. Each must be safe to run twice, in two workers at once, and to be cut short anywhere."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from approvals.control import tasks as control
from approvals.core import queues
from approvals.drills import tasks as drills
from approvals.execution import new_payments
from approvals.execution import tasks as execution
from approvals.feed import deliveries
from approvals.feed import tasks as feed
from approvals.identity import tasks as identity
from approvals.notifications import config, sending
from approvals.notifications import tasks as notifications
from approvals.operations import tasks as operations
from approvals.oversight import indexing, witnesses
from approvals.oversight import tasks as oversight
from approvals.oversight.audit_package import jobs as audit_packages
from approvals.previews import rendering
from approvals.previews import tasks as previews
from approvals.proposals import tasks as proposals

MINUTE = 60
HOUR = 3600


class Periodic(NamedTuple):
    """Beat itself calls `only_if` and `for_each`, so they must be quick. They spare an idle console the messages."""

    task: Any
    queue: str
    seconds: float
    only_if: Callable[[], object] | None = None
    for_each: Callable[[], Iterable[str]] | None = None  # the task is sent once with each of these as its argument


SCHEDULE = (
    Periodic(feed.deliver_webhook, queues.WEBHOOKS, 0.5, for_each=deliveries.due_webhooks),
    Periodic(previews.render_preview, queues.PREVIEWS, 0.5, for_each=rendering.due_digests),
    Periodic(notifications.enqueue_notices, queues.NOTIFICATIONS, 2, only_if=config.load_if_valid),
    Periodic(notifications.send_notices, queues.NOTIFICATIONS, 2, for_each=sending.due_transports),
    Periodic(oversight.ask_witness, queues.WEBHOOKS, 2, for_each=witnesses.due),
    Periodic(oversight.index_log, queues.INDEXING, 2, only_if=indexing.is_behind),
    Periodic(oversight.make_audit_packages, queues.VERIFICATION, 3, only_if=audit_packages.any_due),
    Periodic(execution.reassess_new_payments, queues.MAINTENANCE, 5, only_if=new_payments.any_waiting),
    Periodic(proposals.verify_total_seals, queues.SEALS, 20),
    Periodic(identity.verify_authority_seals, queues.SEALS, 30),
    Periodic(drills.create_due_drills, queues.MAINTENANCE, 30),
    Periodic(drills.close_answered_drills, queues.MAINTENANCE, 30),
    Periodic(control.record_passed_end_dates, queues.MAINTENANCE, MINUTE),
    Periodic(feed.remove_lapsed_webhooks, queues.MAINTENANCE, MINUTE),
    Periodic(identity.delete_expired_challenges, queues.MAINTENANCE, 10 * MINUTE),
    Periodic(operations.delete_expired_sessions, queues.MAINTENANCE, 10 * MINUTE),
    Periodic(operations.delete_old_rate_counts, queues.MAINTENANCE, 10 * MINUTE),
    Periodic(oversight.remove_unattached_uploads, queues.RETENTION, 10 * MINUTE),
    Periodic(oversight.verify_log_if_due, queues.VERIFICATION, 10 * MINUTE),
    Periodic(oversight.erase_expired_proposals, queues.RETENTION, HOUR),
    Periodic(oversight.remove_expired_audit_packages, queues.RETENTION, HOUR),
    Periodic(feed.delete_old_deliveries, queues.MAINTENANCE, HOUR),
    Periodic(notifications.delete_old_notices, queues.MAINTENANCE, HOUR),
)
