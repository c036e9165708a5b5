"""The witness's side of C2SP tlog-witness, for one log."""

import re
import threading
from base64 import b64decode
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple

from audit.commands.witness_state import Alarm, State
from audit.proof import merkle, notes
from audit.proof.cosignatures import Cosigner
from audit.proof.notes import Checkpoint, InvalidNote

MAX_REQUEST_BYTES = 2**16
_REQUEST = re.compile(r"old (0|[1-9][0-9]{0,18})\n((?:[A-Za-z0-9+/]{43}=\n){0,63})\n(.*)", re.DOTALL)


class Answer(NamedTuple):
    status: HTTPStatus
    text: str
    media_type: str = "text/plain; charset=utf-8"


class WitnessServer(ThreadingHTTPServer):
    def __init__(self, address: tuple[str, int], state: State, cosigner: Cosigner, report: Callable[[str], None]):
        super().__init__(address, _Handler)
        self._state, self._cosigner, self._report = state, cosigner, report
        self._lock = threading.Lock()
        self._stopped_by: Exception | None = None

    def service_actions(self) -> None:
        """Ends `serve_forever` with an alarm, or with the error that kept the state from being saved."""
        if self._stopped_by:
            raise self._stopped_by

    def add_checkpoint(self, body: bytes) -> Answer:
        try:
            if not (request := _REQUEST.fullmatch(body.decode())):
                raise ValueError
            old, proof, note = int(request[1]), [b64decode(node) for node in request[2].split()], request[3]
            origin = notes.split(note)[0].partition("\n")[0]
        except ValueError:
            return Answer(HTTPStatus.BAD_REQUEST, "Send an old size, a consistency proof and a checkpoint.\n")
        if origin != self._state.key.name:
            return Answer(HTTPStatus.NOT_FOUND, "This witness does not follow that log.\n")
        try:
            shown = Checkpoint.open(note, self._state.key)
        except InvalidNote as error:
            return Answer(HTTPStatus.FORBIDDEN, f"{error}\n")
        if old > shown.size:
            return Answer(HTTPStatus.BAD_REQUEST, "The old size is larger than the checkpoint's.\n")
        with self._lock:
            return self._advance(old, proof, shown, note)

    def _advance(self, old: int, proof: list[bytes], shown: Checkpoint, note: str) -> Answer:
        if self._stopped_by:
            return Answer(HTTPStatus.SERVICE_UNAVAILABLE, "This witness is stopping.\n")
        saved = self._state.saved or Checkpoint(shown.origin, 0, merkle.EMPTY_ROOT)
        if old != saved.size:
            return Answer(HTTPStatus.CONFLICT, f"{saved.size}\n", "text/x.tlog.size")
        if not shown.extends(saved, proof):
            # Anyone can send a true checkpoint with a false proof. Only two roots for one size prove a fork.
            if shown.size == saved.size and shown.root != saved.root:
                self._stopped_by = Alarm(f"Fork: the log has signed two histories of {shown.size:,} entries.", note)
            else:
                self._report(f"Refused: no proof that the log at {shown.size:,} extends the one at {saved.size:,}.")
            return Answer(
                HTTPStatus.UNPROCESSABLE_ENTITY, "It does not extend the checkpoint that was cosigned last.\n"
            )
        try:
            self._state.save(shown, note)
        except OSError as error:
            self._stopped_by = error
            return Answer(HTTPStatus.SERVICE_UNAVAILABLE, "This witness cannot save its state.\n")
        if shown != saved:
            self._report(f"The log {shown.origin} is consistent at {shown.size:,} entries.")
        return Answer(HTTPStatus.OK, self._cosigner.cosign(shown))


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    timeout = 20
    server: WitnessServer

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        if not re.fullmatch("[0-9]{1,9}", length) or int(length) > MAX_REQUEST_BYTES:
            self.send_error(HTTPStatus.BAD_REQUEST, explain=f"Send a Content-Length of at most {MAX_REQUEST_BYTES}")
            return
        body = self.rfile.read(int(length))
        if self.path != "/add-checkpoint":
            self.send_error(HTTPStatus.NOT_FOUND)
            return
        status, text, media_type = self.server.add_checkpoint(body)
        self.send_response(status)
        self.send_header("Content-Type", media_type)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, format: str, *args: Any) -> None:
        pass
