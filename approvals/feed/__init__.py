"""Tells agents what changed: a cursor feed, and webhooks that follow it."""
