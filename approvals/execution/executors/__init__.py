"""Executors act on the world. Only the worker loads them, so only the worker holds their secrets."""
