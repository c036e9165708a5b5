"""A bank with a REST API, for the fault run. It misbehaves as the sandbox bank does, by a tag in the reference."""

import json
import re
import threading
import time
from typing import Any

from approvals.demo import policies
from tests.support.rest_api import Request

EXECUTOR = "rest-bank"
_REQUEST = f"""executor: {EXECUTOR}
    request:
      post: /transfers
      json: {{amount: "{{amount_major}}", iban: "{{payee.iban}}", reference: "{{reference}}"}}
      succeeded: response.body.status == "succeeded"
      pending: response.body.status == "pending"
      failed: response.body.status == "failed"
      look_up:
        get: /transfers?key={{proposal}}
        succeeded: response.body[0].status == "succeeded"
        failed: response.body[0].status == "failed"
        not_received: response.body == []"""
POLICY = policies.STARTERS["payments"].read_text(encoding="utf-8").replace("executor: bank", _REQUEST, 1)
_TAG = re.compile(r"\[(\w+)(?: (\d+))?\]")

Reply = tuple[int, Any] | None


class RestBank:
    def __init__(self, *, deduplicates: bool) -> None:
        self._payments: list[dict[str, str]] = []
        self._deduplicates = deduplicates
        self._by_key: dict[str, dict[str, str]] = {}
        self._tried: set[str] = set()
        self._lock = threading.Lock()

    def ledger(self) -> list[dict[str, str]]:
        return list(self._payments)

    def __call__(self, request: Request) -> Reply:
        if request.method == "POST":
            return self._pay(request.headers["Idempotency-Key"], json.loads(request.body))
        if not (payment := self._by_key.get(request.query["key"])):
            return 200, []
        return (503, {}) if "[silent]" in payment["reference"] else (200, [payment])

    def _pay(self, key: str, transfer: dict[str, str]) -> Reply:
        fault, seconds = tag.groups() if (tag := _TAG.search(transfer["reference"])) else ("", None)
        if fault in ("lose", "busy") and key not in self._tried:
            self._tried.add(key)
            return (429, {}) if fault == "busy" else None
        time.sleep(int(seconds or 0))
        with self._lock:
            if not (self._deduplicates and key in self._by_key):
                self._by_key[key] = transfer | {"key": key, "status": "failed" if fault == "decline" else "succeeded"}
                self._payments.append(self._by_key[key])
        faulty: dict[str, Reply] = {
            "drop": None,
            "silent": None,
            "rubbish": (200, b"<h1>OK</h1>"),
            "pending": (202, {"status": "pending"}),
        }
        return faulty.get(fault, (201, self._by_key[key]))
