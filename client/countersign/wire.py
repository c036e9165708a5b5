"""A call is a generator that yields requests and is sent their answers, so one text serves sync and async."""

import json
import random
import time
from collections.abc import Generator
from dataclasses import dataclass, field
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from countersign.errors import Refused, Unreachable

if TYPE_CHECKING:
    import httpx


_CONNECT_SECONDS = 5
_ANSWER_SECONDS = 30
_LATE_SECONDS = 10  # that a long poll may overrun
_LONGEST_PAUSE = 5


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    content: bytes | None = None
    key: str | None = None
    query: dict[str, Any] = field(default_factory=dict)
    files: dict[str, Any] | None = None
    patience: float | None = None  # in place of the client's

    def arguments(self) -> dict[str, Any]:
        headers = {"Content-Type": "application/json"} if self.content else {}
        seconds = self.query["wait"] + _LATE_SECONDS if self.query.get("wait") else _ANSWER_SECONDS
        return {
            "method": self.method,
            "url": self.path,
            "content": self.content,
            "files": self.files,
            "params": {name: value for name, value in self.query.items() if value is not None},
            "headers": headers | ({"Idempotency-Key": self.key.encode()} if self.key is not None else {}),
            "timeout": (_CONNECT_SECONDS, seconds, seconds, None),
        }


@dataclass(frozen=True)
class Pause:
    seconds: float


type Flow[T] = Generator[Request | Pause, Any, T]


def encode(body: Any) -> bytes:
    return json.dumps(body, allow_nan=False, separators=(",", ":"), default=_exact).encode()


def _exact(value: object) -> str:
    if isinstance(value, Decimal):
        return f"{value:f}"
    raise TypeError(f"JSON has no {type(value).__name__}.")


def ask(request: Request) -> Flow[Any]:
    return json.loads((yield request))


class Attempts:
    """Every request is safe to repeat: it reads, carries a key, or names the state that it wants."""

    def __init__(self, request: Request, patience: float) -> None:
        self._request = request
        self._deadline = time.monotonic() + (patience if request.patience is None else request.patience)
        self._pause = 0.1

    def judge(self, answer: httpx.Response | httpx.RequestError) -> bytes | Pause:
        """The body, or how long to wait before the next attempt. Raises if there is to be none."""
        error: Refused | Unreachable
        asked = 0.0
        if isinstance(answer, Exception):
            error = Unreachable(f"The console did not answer: {answer!r}", self._request.key)
        elif answer.is_success and answer.headers.get("Content-Type", "").startswith("application/json"):
            return answer.content
        else:
            after = answer.headers.get("Retry-After", "")
            asked = float(after) if after.isdecimal() else 0
            if answer.is_client_error and answer.headers.get("Content-Type") == "application/problem+json":
                error = Refused(answer.json(), asked or None)
            else:
                said = f"{answer.url.copy_with(query=None)} gave HTTP {answer.status_code}, and no console's answer."
                error = Unreachable(said, self._request.key)
            if not answer.is_server_error and answer.status_code not in (408, 429):
                raise error
        pause = max(asked, self._pause * random.uniform(0.5, 1))
        self._pause = min(2 * self._pause, _LONGEST_PAUSE)
        if time.monotonic() + pause > self._deadline:
            raise error
        return Pause(pause)


class Deadline:
    def __init__(self, seconds: float | None) -> None:
        self._at = time.monotonic() + (float("inf") if seconds is None else seconds)

    @property
    def left(self) -> float:
        return max(0, self._at - time.monotonic())
