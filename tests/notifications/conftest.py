"""A real mail server and a real HTTP server, both on loopback."""

import email
import email.policy
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from aiosmtpd.controller import Controller
from django.db import connection

from approvals.identity.authority import AuthorityTransaction
from approvals.identity.models import Person
from approvals.notifications import config, sending, tasks
from audit import checkpoints, tree
from tests.support.demo import free_port


class Mailbox:
    def __init__(self):
        self.messages, self.refuses = [], set()

    async def handle_DATA(self, server, session, envelope):
        if self.refuses.intersection(envelope.rcpt_tos):
            return "450 Try again later"
        self.messages.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"

    def take(self):
        """The bodies that have arrived, by the name in their address."""
        taken, self.messages = self.messages, []
        bodies = {message["To"].partition("@")[0]: message.get_content() for message in taken}
        assert len(bodies) == len(taken)
        return bodies


@pytest.fixture
def mailbox(console):
    with AuthorityTransaction():
        for person in Person.objects.all():
            person.email = f"{person.name.lower().replace(' ', '')}@example.org"
            person.save()
    mailbox = Mailbox()
    server = Controller(mailbox, hostname="127.0.0.1", port=free_port(), server_hostname="localhost")
    server.start()
    mailbox.settings = f"email: {{host: 127.0.0.1, port: {server.port}, security: none, sender: c@example.org}}\n"
    config.path().write_text(mailbox.settings)
    yield mailbox
    server.stop()


@pytest.fixture
def chat():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            if self.path == "/hangs":
                server.released.wait(30)
            else:
                server.posts.append((self.path, json.loads(body)))
            self.send_response(500 if self.path == "/hangs" else 200)
            self.end_headers()

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.posts, server.released, server.address = [], threading.Event(), f"127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.released.set()
    server.shutdown()
    server.server_close()


@pytest.fixture
def notify(later):
    """What the worker does over some minutes."""

    def run(*, wait=True, **time):
        later(**time)
        while tree.has_pending():
            checkpoints.advance()
        tasks.enqueue_notices.run()
        later(seconds=21)
        senders = [threading.Thread(target=send, args=(transport,)) for transport in sending.due_transports()]
        for sender in senders:
            sender.start()
        for sender in senders if wait else ():
            sender.join()
        return senders

    def send(transport):
        try:
            tasks.send_notices.run(transport)
        finally:
            connection.close()

    return run
