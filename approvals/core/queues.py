"""Celery's queues. A worker runs each queue's tasks apart from the others', so a slow queue holds up no other."""

EXECUTION = "countersign"  # carries only the message that wakes the executors
WEBHOOKS = "countersign.webhooks"
NOTIFICATIONS = "countersign.notifications"
PREVIEWS = "countersign.previews"
INDEXING = "countersign.indexing"
SEALS = "countersign.seals"
VERIFICATION = "countersign.verification"
RETENTION = "countersign.retention"
MAINTENANCE = "countersign.maintenance"

# As `countersign worker --queues` names them.
BY_NAME = {
    "execution": EXECUTION,
    "webhooks": WEBHOOKS,
    "notifications": NOTIFICATIONS,
    "previews": PREVIEWS,
    "indexing": INDEXING,
    "seals": SEALS,
    "verification": VERIFICATION,
    "retention": RETENTION,
    "maintenance": MAINTENANCE,
}

# How many tasks of a queue one worker runs at once. These mostly wait for other servers; elsewhere it is one.
CONCURRENCY = {WEBHOOKS: 500, NOTIFICATIONS: 50}
