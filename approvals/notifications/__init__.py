"""Reaches people when something waits for them."""
