"""The addresses that operators give the console to call."""

from urllib3.util import parse_url


def check(url: str) -> str:
    """Raises ValueError. An endpoint goes on the record, so it has no room for a secret."""
    try:
        parts = parse_url(url)
    except ValueError:
        parts = None
    if not parts or parts.scheme not in ("http", "https") or not parts.host or url != "".join(url.split()):
        raise ValueError("Give a whole URL, such as https://example.org/orders")
    if parts.auth or parts.query is not None or parts.fragment is not None:
        raise ValueError("Give a URL with no user, query or fragment")
    return url
