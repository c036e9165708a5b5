"""A stand-in witness, written from C2SP tlog-witness, tlog-cosignature and RFC 9162. It uses none of our code."""

import hashlib
import struct
import threading
import time
from base64 import b64decode, b64encode
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric import ed25519, mldsa

ED25519, ML_DSA_44 = b"\x04", b"\x06"


def is_consistent(first, first_hash, second, second_hash, path):
    """RFC 9162, section 2.1.4.2."""

    def node(left, right):
        return hashlib.sha256(b"\x01" + left + right).digest()

    if first in (0, second):
        return not path and (first == 0 or first_hash == second_hash)
    if not path:
        return False
    path = [first_hash, *path] if first & (first - 1) == 0 else path
    fn, sn = first - 1, second - 1
    while fn & 1:
        fn, sn = fn >> 1, sn >> 1
    fr = sr = path[0]
    for c in path[1:]:
        if fn & 1 or fn == sn:
            fr, sr = node(c, fr), node(c, sr)
            while fn and not fn & 1:
                fn, sn = fn >> 1, sn >> 1
        else:
            sr = node(sr, c)
        fn, sn = fn >> 1, sn >> 1
    return (fr, sr, sn) == (first_hash, second_hash, 0)


class StandInWitness:
    def __init__(self, log_key, name="witness.example.org", algorithm=ED25519):
        self.origin, _, encoded = str(log_key).split("+", 2)
        self.log_key = ed25519.Ed25519PublicKey.from_public_bytes(b64decode(encoded)[1:])
        self.name, self.algorithm = name, algorithm
        self.private = (ed25519.Ed25519PrivateKey if algorithm == ED25519 else mldsa.MLDSA44PrivateKey).generate()
        public = algorithm + self.private.public_key().public_bytes_raw()
        self.id = hashlib.sha256(f"{name}\n".encode() + public).digest()[:4]
        self.key = f"{name}+{self.id.hex()}+{b64encode(public).decode()}"
        self.size, self.root = 0, b""
        self.answer = None  # a status and a body, in place of the true ones

    def cosign(self, text, now=None):
        now = int(time.time()) if now is None else now
        origin, size, root = text.splitlines()
        if self.algorithm == ED25519:
            message = f"cosignature/v1\ntime {now}\n{text}".encode()
        else:
            name, origin = self.name.encode(), origin.encode()
            layout = f">12sB{len(name)}sQB{len(origin)}sQQ32s"
            fields = (b"subtree/v1\n\0", len(name), name, now, len(origin), origin, 0, int(size), b64decode(root))
            message = struct.pack(layout, *fields)
        return f"— {self.name} {b64encode(self.id + struct.pack('>Q', now) + self.private.sign(message)).decode()}\n"

    def add_checkpoint(self, body):
        head, text, signatures = body.split("\n\n")
        old, *proof = head.split("\n")
        origin, size, root = text.split("\n")
        if origin != self.origin:
            return 404, ""
        try:
            self.log_key.verify(b64decode(signatures.split()[2])[4:], f"{text}\n".encode())
        except InvalidSignature:
            return 403, ""
        if int(old.removeprefix("old ")) > int(size):
            return 400, ""
        if old != f"old {self.size}":
            return 409, f"{self.size}\n"
        if not is_consistent(self.size, self.root, int(size), b64decode(root), [*map(b64decode, proof)]):
            return 422, ""
        self.size, self.root = int(size), b64decode(root)
        return 200, f"— {self.name} {b64encode(bytes(76)).decode()}\n" + self.cosign(f"{text}\n")

    @contextmanager
    def serving(witness):
        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"])).decode()
                found = witness.answer or (witness.add_checkpoint(body) if self.path == "/w/add-checkpoint" else None)
                status, text = found or (404, "")
                self.send_response(status)
                self.send_header("Content-Type", "text/x.tlog.size" if status == 409 else "text/plain")
                self.end_headers()
                self.wfile.write(text.encode())

            def log_message(self, *_):
                pass

        with HTTPServer(("127.0.0.1", 0), Handler) as server:
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            witness.url = f"http://127.0.0.1:{server.server_port}/w/"
            try:
                yield witness
            finally:
                server.shutdown()
