"""The proposal itself, and the one way in which it changes."""
