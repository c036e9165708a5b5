"""Whether the broker is there. While it is not, scheduled tasks wait, and execution goes on."""

from django.conf import settings
from kombu import Connection
from kombu.exceptions import OperationalError

_TIMEOUT_SECONDS = 2


def is_reachable() -> bool:
    """Without an address of its own the broker is the database, which the caller has reached."""
    if not settings.BROKER_URL:
        return True
    timeouts = dict.fromkeys(("socket_timeout", "socket_connect_timeout"), _TIMEOUT_SECONDS)  # Redis's names
    try:
        with Connection(settings.BROKER_URL, connect_timeout=_TIMEOUT_SECONDS, transport_options=timeouts) as broker:
            broker.ensure_connection(max_retries=0)
    except OperationalError:
        return False
    return True
