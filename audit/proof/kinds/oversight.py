"""Kinds of entry about oversight."""
