"""Kinds of entry about webhooks."""

from audit.proof.kinds import define

WEBHOOK_ADDED = define("webhook.added", "{actor} had its changes posted to {url}", "webhook url")
WEBHOOK_REMOVED = define("webhook.removed", "{actor} stopped posting the changes of {subject} to {url}", "webhook url")
