"""What the two transports share.

The SDK's own report some failures of theirs with JSON-RPC's codes, and read replies of any size. A gateway has to
know whether a call can have run, so these carry the SDK's messages instead.
"""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from audit.proof.canonical import JSON

MAX_RESULT_BYTES = 16 * 2**20
MAX_MESSAGE_BYTES = MAX_RESULT_BYTES + 2**16  # with its envelope
TOO_LARGE = "The server's reply was over 16 MB."
TOO_SLOW = "The server did not answer in time."


class NoReply(Exception):
    """The message says why."""


class NotSent(NoReply):
    """The request is certain not to have reached the server."""


class Connection(ABC):
    """Used from any number of threads."""

    tools_changed = False  # the server has said so, and has not been asked for them since
    has_ended = False
    last_words = ""  # what the server wrote to its standard error, for administrators

    @abstractmethod
    def request(self, message: JSON, headers: Mapping[str, str], seconds: float) -> JSON:
        """The JSON-RPC response. Raises NoReply."""

    @abstractmethod
    def notify(self, message: JSON, headers: Mapping[str, str]) -> None: ...

    @abstractmethod
    def close(self) -> None: ...

    def _take_notice(self, message: JSON) -> JSON | None:
        """Of a message that is no response. Returns the answer if it needs one: the gateway offers servers nothing."""
        if message.get("method") == "notifications/tools/list_changed":
            self.tools_changed = True
        if "method" not in message or "id" not in message:
            return None
        refusal = {"error": {"code": -32601, "message": "The gateway takes no requests from servers."}}
        return {"jsonrpc": "2.0", "id": message["id"], **({"result": {}} if message["method"] == "ping" else refusal)}


def parse(raw: bytes) -> JSON:
    """Empty if it is not a JSON object. Unlike orjson, this keeps whole numbers of any size."""
    try:
        message: Any = json.loads(raw)
    except ValueError, RecursionError:
        return {}
    return message if isinstance(message, dict) else {}


def is_response(message: JSON) -> bool:
    return "method" not in message and ("result" in message) != ("error" in message)
