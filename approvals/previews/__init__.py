"""Attachments as images, rendered by the worker."""
