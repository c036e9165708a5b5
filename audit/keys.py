"""The console's keys. They live in the data folder, never in the database."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import orjson
from cryptography.hazmat.primitives import hashes, hmac
from django.conf import settings

from audit.proof.notes import Signer


def mac(purpose: str, *values: Any) -> str:
    """A value that takes the console's secret to compute, differs for every purpose, and changes with a rotation."""
    # With both, so that a wrong naming secret fits no seal and stops the start, before it can give a payment a new id.
    return derive(settings.CONSOLE_SECRET + settings.NAMING_SECRET, purpose, *values)


def stable_id(purpose: str, *values: Any) -> str:
    """A value that no outsider can guess, and that is the same for as long as the console lasts."""
    return derive(settings.NAMING_SECRET, purpose, *values)


@contextmanager
def sealing_with(secret: bytes) -> Iterator[None]:
    """For the whole process, and so only for a rotation, which runs alone."""
    before, settings.CONSOLE_SECRET = settings.CONSOLE_SECRET, secret
    try:
        yield
    finally:
        settings.CONSOLE_SECRET = before


def derive(secret: bytes, *values: Any) -> str:
    keyed = _keyed(secret).copy()
    keyed.update(orjson.dumps(values, option=orjson.OPT_SORT_KEYS))
    return keyed.finalize().hex()


@cache
def _keyed(secret: bytes) -> hmac.HMAC:
    return hmac.HMAC(secret, hashes.SHA256())


@cache
def log_signer() -> Signer:
    return Signer(settings.LOG_ORIGIN, settings.LOG_KEY)
