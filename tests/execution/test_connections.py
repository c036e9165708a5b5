"""TLS and kept connections, for the executors' HTTP transport and for mail."""

import ssl
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import orjson
import pytest
from aiosmtpd.controller import Controller
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from approvals.execution.executors import smtp
from approvals.execution.executors.base import Order, Outcome
from approvals.execution.executors.transport import NoResponse, Transport
from tests.execution.test_release import Mailbox
from tests.support.demo import free_port


@pytest.fixture
def tls(tmp_path, monkeypatch):
    """A server's context, with a certificate for localhost that clients trust."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=localhost")
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(days=1), now + timedelta(days=1))
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
    pem, path = serialization.Encoding.PEM, tmp_path / "localhost.pem"
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(pem) + private)
    monkeypatch.setenv("SSL_CERT_FILE", str(path))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    return context


class TellsTheClientsPort(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\n%05d" % self.client_address[1])


@pytest.mark.parametrize(("keeps_connections", "connections"), [(True, 1), (False, 3)])
def test_https_checks_the_name_and_keeps_a_connection_only_if_asked(tls, keeps_connections, connections):
    with ThreadingHTTPServer(("127.0.0.1", 0), TellsTheClientsPort) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        options = {"timeout": timedelta(seconds=20), "max_body_bytes": 100, "keeps_connections": keeps_connections}
        named = Transport(f"https://localhost:{server.server_port}", **options)
        ports = {named.request("GET", "/", {}, None).body for _ in range(3)}
        with pytest.raises(NoResponse) as refusal:
            Transport(f"https://127.0.0.1:{server.server_port}", **options).request("GET", "/", {}, None)
        server.shutdown()
    assert (len(ports), refusal.value.answer.outcome) == (connections, Outcome.UNSENT)


@pytest.mark.parametrize(("security", "option"), [("tls", "ssl_context"), ("starttls", "tls_context")])
def test_mail_goes_over_tls(tls, security, option):
    parameters = {"to": ["a@example.org"], "subject": "Contract", "body": "Attached."}
    document = orjson.dumps({"action": "document.release", "parameters": parameters, "attachments": []})
    server = Controller(Mailbox(), hostname="127.0.0.1", port=free_port(), **{option: tls})
    server.start()
    try:
        settings = smtp.Settings(host="localhost", port=server.port, security=security, sender="console@example.org")
        answer = smtp.build(settings).send(Order("1", "", datetime.now(UTC), document))
    finally:
        server.stop()
    assert (answer.outcome, len(server.handler.messages)) == (Outcome.SUCCEEDED, 1)
