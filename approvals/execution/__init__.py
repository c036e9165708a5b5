"""Carries out what was signed, once: claims, calls to executors, and finding out what happened."""
