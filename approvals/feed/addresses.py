"""Where a webhook may lead. Agents choose the address, so the console's own network is closed until it is opened."""

import ipaddress
import socket
from contextlib import suppress

from pydantic import IPvAnyNetwork
from urllib3.util import Url

from approvals.core import endpoints
from approvals.policy.schema import Section
from approvals.policy.yaml_file import ConfigError, YamlFile
from audit import state

FILE = "webhooks.yaml"
MAX_URL_LENGTH = 2000


class AddressNotAllowed(ValueError):
    pass


class _Settings(Section):
    allow_private: list[IPvAnyNetwork] = []


def check(url: str) -> None:
    """Raises ValueError. Asks no name server, as a name is checked again at each delivery."""
    if len(url) > MAX_URL_LENGTH or not url.isascii() or not url.isprintable():
        raise ValueError(f"Give a URL of at most {MAX_URL_LENGTH} ASCII characters")
    parts = endpoints.parse(url)
    if _host(parts) == "localhost":
        _require_allowed("127.0.0.1", parts)
    with suppress(socket.gaierror):
        _require_allowed(_addresses(parts, socket.AI_NUMERICHOST)[0], parts)


def resolve(parts: Url) -> list[str]:
    """The addresses to connect to. Connecting by name would let a second look-up give another."""
    allowed, refusal = [], None
    for address in _addresses(parts):
        try:
            allowed.append(_require_allowed(address, parts))
        except AddressNotAllowed as error:
            refusal = error
    if refusal and not allowed:
        raise refusal
    return allowed


def _host(parts: Url) -> str:
    return (parts.host or "").strip("[]")


def _addresses(parts: Url, flags: int = 0) -> list[str]:
    return [str(found[4][0]) for found in socket.getaddrinfo(_host(parts), None, type=socket.SOCK_STREAM, flags=flags)]


def _require_allowed(address: str, parts: Url) -> str:
    from requests_hardened import ip_filter  # brings all of requests, which a console without webhooks can do without

    ip = ipaddress.ip_address(address)
    if any(ip in network for network in _allowed_networks()):
        return address
    try:
        ip_filter.get_ip_address(address, 0, allow_loopback=False)
    except ip_filter.InvalidIPAddress:
        raise AddressNotAllowed(f"This address is private. An operator can allow it in {FILE}") from None
    if parts.scheme != "https":
        raise AddressNotAllowed("A public address needs https")
    return address


def _allowed_networks() -> list[IPvAnyNetwork]:
    try:
        return YamlFile(state.load(FILE) or "").validate(_Settings).allow_private
    except ConfigError as mistakes:
        raise AddressNotAllowed(f"The operator's {FILE} has a mistake: {mistakes.messages[0].rstrip('.')}") from None
