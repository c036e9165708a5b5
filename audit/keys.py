"""The console's keys. They live in the data folder, never in the database."""

import hashlib
import hmac
from functools import cache
from typing import Any

import orjson
from django.conf import settings

from audit.proof.notes import Signer


def mac(purpose: str, *values: Any) -> str:
    """A value that takes the console's secret to compute, and differs for every purpose."""
    message = orjson.dumps([purpose, *values], option=orjson.OPT_SORT_KEYS)
    keyed = _keyed(settings.CONSOLE_SECRET).copy()
    keyed.update(message)
    return keyed.hexdigest()


@cache
def _keyed(secret: bytes) -> hmac.HMAC:
    return hmac.new(secret, digestmod=hashlib.sha256)


@cache
def log_signer() -> Signer:
    return Signer(settings.LOG_ORIGIN, settings.LOG_KEY)
