"""Drives the real console over HTTP, and its peers on the same work in the same run. See docs/speed.md."""
