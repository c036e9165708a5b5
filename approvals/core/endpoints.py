"""The addresses that operators give the console to call."""

import ipaddress

from urllib3 import BaseHTTPResponse
from urllib3.util import Url, parse_url

MAX_BODY_BYTES = 64 * 1024
USE_HTTPS = "Use https. Plain http is allowed only for localhost and loopback addresses"


def validate_url(url: str) -> str:
    """Raises ValueError unless the URL is well formed, and what is sent to it stays private."""
    parse(url)
    if is_cleartext(url):
        raise ValueError(USE_HTTPS)
    return url


def is_cleartext(url: str) -> bool:
    """Whether a request to it would cross a network unencrypted."""
    parts = parse_url(url)
    return parts.scheme != "https" and not is_loopback(parts.host or "")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def parse(url: str) -> Url:
    """Raises ValueError. An endpoint is logged, so it may have no part that could hold a secret."""
    try:
        parts = parse_url(url)
    except ValueError:
        parts = None
    if not parts or parts.scheme not in ("http", "https") or not parts.host or url != "".join(url.split()):
        raise ValueError("Give a whole URL, such as https://example.org/orders")
    if parts.auth or parts.query is not None or parts.fragment is not None:
        raise ValueError("Give a URL with no user, query or fragment")
    return parts


def read_body(response: BaseHTTPResponse) -> bytes:
    """The body, or nothing if it is too long to be an answer. Call it inside the request's `Deadline`."""
    raw = b""
    while chunk := response.read1(MAX_BODY_BYTES):
        raw += chunk
        if len(raw) > MAX_BODY_BYTES:
            response.close()
            raw = b""
            break
    response.release_conn()
    return raw
