"""The sandbox bank's books. They are its own, in SQLite, so that they can be held against the console's."""

import sqlite3
from pathlib import Path
from typing import Any

from django.utils import timezone

from approvals.actions import Payment
from audit.proof import canonical

_SCHEMA = """
    PRAGMA journal_mode = WAL;
    CREATE TABLE IF NOT EXISTS payment (
        number INTEGER PRIMARY KEY, key TEXT, fingerprint TEXT, status TEXT, detail TEXT,
        amount TEXT, currency TEXT, name TEXT, iban TEXT, reference TEXT, booked_at TEXT
    );
    CREATE INDEX IF NOT EXISTS payment_by_key ON payment (key);
"""


class Ledger:
    def __init__(self, path: Path) -> None:
        self._database = sqlite3.connect(path, isolation_level=None)
        self._database.row_factory = sqlite3.Row
        self._database.executescript(_SCHEMA)

    def book(self, key: str, fingerprint: str, payment: Payment, *, declined: str = "") -> None:
        self._database.execute(
            "INSERT INTO payment VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                *(key, fingerprint, "failed" if declined else "succeeded", declined),
                *(payment.decimal_amount, payment.currency, payment.payee, payment.account),
                *(payment.reference, canonical.timestamp(timezone.now())),
            ),
        )

    def find(self, key: str) -> sqlite3.Row | None:
        found: sqlite3.Row | None = self._database.execute("SELECT * FROM payment WHERE key = ?", (key,)).fetchone()
        return found

    def newest(self, count: int = -1) -> list[dict[str, Any]]:
        return [
            dict(row) for row in self._database.execute("SELECT * FROM payment ORDER BY number DESC LIMIT ?", (count,))
        ]
