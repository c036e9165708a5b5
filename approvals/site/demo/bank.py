"""The sandbox bank: the other end of the HTTP executor's contract. No real money moves."""

from datetime import datetime

import orjson
from django.conf import settings
from django.template.loader import render_to_string
from django.utils import timezone
from standardwebhooks.webhooks import Webhook, WebhookVerificationError

from approvals.site.demo.ledger import Ledger
from approvals.site.serving import Message, Receive, Send
from audit.proof import canonical
from audit.proof.canonical import JSON

PAYMENTS = "/payments"
_ON_THE_PAGE = 200


class Bank:
    def __init__(self, ledger: Ledger, secret: str) -> None:
        self._ledger = ledger
        self._webhook = Webhook(secret)

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        body, more = b"", scope["method"] == "POST"
        while more and len(body) < 2**22:
            message = await receive()
            body, more = body + message.get("body", b""), message.get("more_body", False)
        if scope["path"] == "/":
            context = {"payments": self._ledger.newest(_ON_THE_PAGE), "console": settings.ORIGIN}
            status, kind, content = (
                200,
                b"text/html; charset=utf-8",
                render_to_string("bank.html", context).encode(),
            )
        else:
            headers = {name.decode(): value.decode("latin-1") for name, value in scope["headers"]}
            status, answer = self._answer(scope["method"], scope["path"], headers, body)
            kind, content = b"application/json", orjson.dumps(answer)
        await send({"type": "http.response.start", "status": status, "headers": [(b"content-type", kind)]})
        await send({"type": "http.response.body", "body": content})

    def _answer(self, method: str, path: str, headers: dict[str, str], body: bytes) -> tuple[int, JSON]:
        if (method, path) == ("GET", "/ledger.json"):
            return 200, {"payments": self._ledger.newest()}
        key = headers.get("webhook-id", "")
        if (method, path) not in (("POST", PAYMENTS), ("GET", f"{PAYMENTS}/{key}")):
            return 404, {"detail": "There is nothing at this address."}
        try:
            self._webhook.verify(body, headers, json_parse=False)
        except (WebhookVerificationError, ValueError):
            return 401, {"detail": "The request is not signed by the console."}
        if method == "GET" or self._ledger.find(key):
            return 200, self._outcome(key)

        order = orjson.loads(body)
        document = orjson.loads(order["document"])
        if (canonical.digest(order["document"].encode()), document["proposal"]) != (
            order["fingerprint"],
            key,
        ):
            return 422, {"detail": "The document does not match its fingerprint and key."}
        late = datetime.fromisoformat(order["not_after"]) < timezone.now()
        self._ledger.book(key, order["fingerprint"], document["parameters"], declined="The order came too late." * late)
        return 201, self._outcome(key)

    def _outcome(self, key: str) -> JSON:
        if not (payment := self._ledger.find(key)):
            return {"status": "not_received", "key": key}
        reference = f"SBX-{payment['number']:06}"
        return {
            "status": payment["status"],
            "key": key,
            "reference": reference,
            "detail": payment["detail"] or None,
        }
