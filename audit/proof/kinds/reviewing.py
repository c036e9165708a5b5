"""Kinds of entry about reviewing."""
