"""Sorts a coding agent's shell command for review. It reads the text alone, and is no sandbox."""
