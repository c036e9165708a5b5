"""The sandbox bank: the other end of the HTTP executor's contract. No real money moves.

A tag in a transfer's reference, such as [drop], makes it misbehave. docs/execution.md lists them.
"""

import asyncio
import re
from datetime import datetime

import orjson
from django.conf import settings
from django.template.loader import render_to_string
from django.utils import timezone
from standardwebhooks.webhooks import Webhook, WebhookVerificationError

from approvals.actions import payment_of
from approvals.demo.ledger import Ledger
from approvals.site.serving import Message, Receive, Send
from audit.proof import canonical
from audit.proof.canonical import JSON

PAYMENTS = "/payments"
_PAGE_SIZE = 200
_TAG = re.compile(r"\[(decline|delay|drop|rubbish|silent|lose|busy|pending)(?: ([0-9]{1,3}))?\]")

Reply = tuple[int, JSON | bytes] | None  # None: the connection is cut


class Bank:
    def __init__(self, ledger: Ledger, secret: str, *, deduplicates: bool) -> None:
        self._ledger, self._deduplicates = ledger, deduplicates
        self._webhook = Webhook(secret)
        self._failed_once: set[str] = set()

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        body, more = b"", scope["method"] == "POST"
        while more and len(body) < 2**22:
            message = await receive()
            body, more = body + message.get("body", b""), message.get("more_body", False)
        headers = {name.decode(): value.decode("latin-1") for name, value in scope["headers"]}
        # Shielded, as a real bank goes on with an order whose sender has gone.
        reply = await asyncio.shield(self._answer(scope["method"], scope["path"], headers, body))
        status, content = reply or (200, b'{"sta')
        kind = b"text/html; charset=utf-8" if isinstance(content, bytes) else b"application/json"
        raw = content if isinstance(content, bytes) else orjson.dumps(content)
        head = [(b"content-type", kind), (b"content-length", b"%d" % (len(raw) + (0 if reply else 100)))]
        await send({"type": "http.response.start", "status": status, "headers": head})
        await send({"type": "http.response.body", "body": raw, "more_body": not reply})

    async def _answer(self, method: str, path: str, headers: dict[str, str], body: bytes) -> Reply:
        if path == "/":
            context = {"payments": self._ledger.newest(_PAGE_SIZE), "console": settings.ORIGIN}
            return 200, render_to_string("bank.html", context).encode()
        if path == "/ledger.json":
            return 200, {"payments": self._ledger.newest()}
        key = headers.get("webhook-id", "")
        if (method, path) not in (("POST", PAYMENTS), ("GET", f"{PAYMENTS}/{key}")):
            return 404, {"detail": "There is nothing at this address."}
        try:
            self._webhook.verify(body, headers, json_parse=False)
        except WebhookVerificationError, ValueError:
            return 401, {"detail": "The request is not signed by the console."}
        return self._look_up(key) if method == "GET" else await self._accept_order(key, orjson.loads(body))

    async def _accept_order(self, key: str, order: JSON) -> Reply:
        document = orjson.loads(order["document"])
        if (canonical.digest(order["document"].encode()), document["proposal"]) != (order["fingerprint"], key):
            return 422, {"detail": "The document does not match its fingerprint and key."}
        if not (payment := payment_of(document)):
            return 200, {"status": "failed", "detail": "This bank carries out payments alone."}
        tag = _TAG.search(payment.reference)
        fault = tag[1] if tag else ""
        if fault in ("lose", "busy") and key not in self._failed_once:
            self._failed_once.add(key)
            return (429, {}) if fault == "busy" else None
        if tag and fault == "delay":
            await asyncio.sleep(int(tag[2] or 25))

        if not (self._deduplicates and self._ledger.find(key)):
            declined = ""
            if datetime.fromisoformat(order["not_after"]) < timezone.now():
                declined = "The order came too late."
            elif fault == "decline":
                declined = "The payee's account is closed."
            self._ledger.book(key, order["fingerprint"], payment, declined=declined)
        faulty: dict[str, Reply] = {
            "drop": None,
            "silent": None,
            "rubbish": (200, b"<h1>OK</h1>"),
            "pending": (200, {"status": "pending"}),
        }
        return faulty[fault] if fault in faulty else self._look_up(key)

    def _look_up(self, key: str) -> Reply:
        if not (payment := self._ledger.find(key)):
            return 200, {"status": "not_received", "key": key}
        if "[silent]" in payment["reference"]:
            return 503, {}
        reference = f"SBX-{payment['number']:06}"
        return 200, {"status": payment["status"], "key": key, "reference": reference, "detail": payment["detail"]}
