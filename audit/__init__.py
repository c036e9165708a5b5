"""The record: an append-only log, the content it commits to, and the timeline."""
