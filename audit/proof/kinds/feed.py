"""Kinds of entry about feed."""
