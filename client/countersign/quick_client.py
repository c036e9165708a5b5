"""A client for a process that lives for one tool call, in which importing httpx would be most of the work."""

import http.client
import os
from urllib.parse import urlencode, urlsplit

from countersign.clients import Client, Settings
from countersign.wire import Pause, Request

_ANSWER_SECONDS = 10


class QuickClient(Client):
    """Tries each request once with the standard library. Any other result than a success is left to `Client`, which
    sends it again: every request is safe to repeat, and retries, proxies and errors keep their one home."""

    def __init__(self, *, patience: float) -> None:
        self.settings = Settings.read(patience=patience)
        self._connection = _connect(self.settings.url)
        self._full: Client | None = None

    def _take(self, request: Request | Pause) -> bytes:
        if isinstance(request, Request) and (body := self._try(request)) is not None:
            return body
        self._full = self._full or Client(self.settings.url, self.settings.token, patience=self.settings.patience)
        return self._full._take(request)

    def _try(self, request: Request) -> bytes | None:
        if self._full or not self._connection or request.files:
            return None
        given = request.arguments()
        query = urlencode(given["params"], doseq=True)
        target = f"{urlsplit(self.settings.url).path}/api/v1{request.path}{'?' if query else ''}{query}"
        headers = {"Authorization": f"Bearer {self.settings.token}", "User-Agent": "countersign-hook"}
        try:
            self._connection.request(request.method, target, request.content, headers | given["headers"])
            self._connection.sock.settimeout(_ANSWER_SECONDS + request.query.get("wait", 0))
            answer = self._connection.getresponse()
            body = answer.read()
        except OSError, ValueError, http.client.HTTPException:
            return None
        is_json = answer.getheader("Content-Type", "").startswith("application/json")
        return body if 200 <= answer.status < 300 and is_json else None

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        if self._full:
            self._full.close()


def _connect(url: str) -> http.client.HTTPConnection | None:
    """It trusts the certificates that httpx does. None where a proxy may be needed."""
    parts = urlsplit(url)
    if parts.username:
        return None
    if parts.scheme == "http":  # which `Settings` allows to this machine alone
        return http.client.HTTPConnection(parts.netloc, timeout=_ANSWER_SECONDS)
    if any(value and name.lower() in ("https_proxy", "all_proxy") for name, value in os.environ.items()):
        return None
    import ssl

    file, folder = os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR")
    if not file and not folder:
        import certifi

        file = certifi.where()
    trust = ssl.create_default_context(cafile=file) if file else ssl.create_default_context(capath=folder)
    return http.client.HTTPSConnection(parts.netloc, timeout=_ANSWER_SECONDS, context=trust)
