"""A REST API on loopback, whose answers come from a function."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl


@dataclass
class Request:
    method: str
    target: str  # the path and query, as they were sent
    headers: dict[str, str]
    body: bytes

    @property
    def path(self):
        return self.target.partition("?")[0]

    @property
    def query(self):
        return dict(parse_qsl(self.target.partition("?")[2]))


class RestApi:
    """`answer` returns a status and a body, or None to cut the connection."""

    def __init__(self, answer):
        self.answer, self.requests = answer, []
        api = self

        class Handler(BaseHTTPRequestHandler):
            def serve(self):
                length = int(self.headers.get("Content-Length", 0))
                request = Request(self.command, self.path, dict(self.headers), self.rfile.read(length))
                if len(request.body) < length:  # its sender was killed
                    return
                api.requests.append(request)
                if reply := api.answer(request):
                    status, body = reply
                    raw = body if isinstance(body, bytes) else json.dumps(body).encode()
                    with suppress(OSError):
                        self.send_response(status)
                        self.send_header("Content-Length", str(len(raw)))
                        self.send_header("Location", f"{api.url}/elsewhere")
                        self.end_headers()
                        self.wfile.write(raw)

            do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = serve

            def log_message(self, *arguments):
                pass

        class Server(ThreadingHTTPServer):
            request_queue_size = 128

        self._server = Server(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        self._server.server_close()

    @property
    def writes(self):
        return [request for request in self.requests if request.method != "GET"]
