"""Standing permissions: one signature for a bounded class of later proposals."""
