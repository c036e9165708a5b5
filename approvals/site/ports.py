"""granian shares a port with any other server that allows it, so it would not notice by itself that one is taken."""

import socket


def unavailable_reason(host: str, port: int) -> str | None:
    """Why no server can listen there alone."""
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OverflowError:
        return "a port is a number from 1 to 65535"
    except OSError as error:
        return str(error.strerror).partition(" (")[0].lower()
    return None
