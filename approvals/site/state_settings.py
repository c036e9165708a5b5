"""Reads the settings of a bucket that holds the state. None is ever looked up elsewhere, as from a cloud's metadata."""

import re
from collections.abc import Callable

from django.core.exceptions import ImproperlyConfigured

_URL = re.compile(r"s3://[a-z0-9][a-z0-9.-]+(/[A-Za-z0-9_-][A-Za-z0-9._-]*)*")
_ENDPOINT = re.compile(r"(https://[A-Za-z0-9.-]+|http://(localhost|127\.0\.0\.1))(:[0-9]{1,5})?")


def read(setting: Callable[[str], str]) -> tuple[str, ...]:
    """The arguments of `audit.stores.s3.Bucket`, or none where the data folder holds the state."""
    if not (url := setting("COUNTERSIGN_STATE_URL").rstrip("/")):
        return ()
    if not _URL.fullmatch(url):
        raise ImproperlyConfigured("COUNTERSIGN_STATE_URL must look like s3://BUCKET or s3://BUCKET/PREFIX.")
    endpoint = setting("COUNTERSIGN_STATE_ENDPOINT").rstrip("/")
    if not _ENDPOINT.fullmatch(endpoint):
        raise ImproperlyConfigured(
            "COUNTERSIGN_STATE_ENDPOINT must look like https://HOST or https://HOST:PORT. Only localhost may use http."
        )
    credentials = {name: setting(name) for name in ("COUNTERSIGN_STATE_KEY_ID", "COUNTERSIGN_STATE_SECRET")}
    if missing := [name for name, value in credentials.items() if not value]:
        raise ImproperlyConfigured(f"COUNTERSIGN_STATE_URL needs {' and '.join(missing)} too.")
    return url, endpoint, setting("COUNTERSIGN_STATE_REGION") or "us-east-1", *credentials.values()
