"""An executor endpoint on loopback that does what a test tells it to."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

DROP = "drop"  # closes the connection without an answer
HANG = "hang"  # holds the connection until the test ends
DRIP = "drip"  # sends a byte of its headers now and then, until the test ends
SUCCEEDED = (200, {"status": "succeeded", "reference": "REF-1"})
NOT_RECEIVED = (200, {"status": "not_received"})


class Target:
    def __init__(self):
        self.on_order, self.on_look_up = SUCCEEDED, NOT_RECEIVED
        self.orders, self.look_ups = [], []
        self._ended = threading.Event()
        target = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                target.orders.append((dict(self.headers), self.rfile.read(int(self.headers["Content-Length"]))))
                self.answer(target.on_order)

            def do_GET(self):
                target.look_ups.append((dict(self.headers), self.path))
                self.answer(target.on_look_up)

            def answer(self, script):
                if script == HANG:
                    target._ended.wait(60)
                elif script == DRIP:
                    with suppress(OSError):
                        self.wfile.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
                        while not target._ended.wait(0.1):
                            self.wfile.write(b"z")
                elif script != DROP:
                    status, body = script
                    raw = body if isinstance(body, bytes) else json.dumps(body).encode()
                    self.send_response(status)
                    self.send_header("Content-Length", str(len(raw)))
                    self.send_header("Location", target.url)
                    self.end_headers()
                    self.wfile.write(raw)

            def log_message(self, *arguments):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/orders"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._ended.set()
        self._server.shutdown()
        self._server.server_close()
