"""document.release, against a real mail server on loopback."""

import asyncio
import email
import email.policy

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from approvals.execution.executors import smtp
from tests.support.clients import ok, refused
from tests.support.console import DEMO_POLICY, work
from tests.support.demo import free_port

PASSWORD = "Paßwort für Verträge"
CONTRACT = b"%PDF-1.7\r\n.\r\n\x00\xff lines that mail would change\n"


class Mailbox:
    def __init__(self):
        self.messages, self.on_recipient, self.on_message = [], {}, "250 OK"

    async def handle_RCPT(self, server, session, envelope, address, options):
        envelope.rcpt_tos.append(address)
        while self.on_recipient.get(address) == "drip":
            await server.push("250-Wait")
            await asyncio.sleep(0.1)
        return self.on_recipient.get(address, "250 OK")

    async def handle_DATA(self, server, session, envelope):
        if self.on_message in ("250 OK", "drop"):
            self.messages.append(envelope)
        if self.on_message == "drop":
            server.transport.abort()
        return self.on_message


@pytest.fixture
def mail():
    def authenticate(server, session, envelope, mechanism, given):
        return AuthResult(success=given.password == PASSWORD.encode(), handled=False)

    server = Controller(
        Mailbox(), hostname="127.0.0.1", port=free_port(), authenticator=authenticate, auth_require_tls=False
    )
    server.start()
    server.handler.settings = {"host": "127.0.0.1", "port": server.port, "sender": "console@example.org"}
    server.handler.executor = smtp.build(smtp.Settings(security="none", **server.handler.settings))
    yield server.handler
    server.stop()


@pytest.fixture
def sender(console):
    console.adopt(DEMO_POLICY.replace("actions:\n", "actions:\n  document.release: {executor: bank}\n", 1))
    return console.add_agent(actions=["document.release"])


def release(sender, *contents, **changes):
    ids = [ok(sender.upload(content, "Vertrag für 2027.pdf"), 201)["id"] for content in contents]
    parameters = {
        "to": ["a@Example.org", "b@example.org"],
        "subject": "Vertrag für 2027",
        "body": "Anbei.\n.\n",
    } | changes
    return {"status": "proposal", "action": "document.release", "parameters": parameters, "attachments": ids}


@pytest.fixture
def approved(sender, reviewer):
    sender.upload(b"uploaded, and never approved")
    proposal = sender.propose(release(sender, CONTRACT))
    reviewer.approve(proposal)
    return proposal


def test_exactly_the_approved_files_go_to_exactly_the_approved_recipients(sender, approved, mail):
    work(mail.executor)

    [envelope] = mail.messages
    message = email.message_from_bytes(envelope.content, policy=email.policy.default)
    assert envelope.rcpt_tos == ["a@example.org", "b@example.org"]
    assert [(part.get_filename(), part.get_content()) for part in message.iter_attachments()] == [
        ("Vertrag für 2027.pdf", CONTRACT)
    ]
    assert (message["Subject"], message.get_body().get_content().splitlines()) == ("Vertrag für 2027", ["Anbei.", "."])
    assert sender.read(approved)["result"]["reference"] == message["Message-ID"]


def test_permission_to_send_is_not_permission_to_send_this(sender, approved, mail):
    assert sender.revise(approved, release(sender, CONTRACT + b"and one more clause"))["status"] == "proposal"
    work(mail.executor)
    assert not mail.messages


@pytest.mark.parametrize(("answer", "status"), [("550 No such user", "failed"), ("450 Try later", "executing")])
def test_it_goes_to_all_recipients_or_to_none(sender, approved, mail, answer, status):
    mail.on_recipient["b@example.org"] = answer
    work(mail.executor)
    assert (sender.status(approved), mail.messages) == (status, [])


def test_a_lost_acknowledgement_is_unknown_and_nothing_is_sent_again(sender, approved, mail, later):
    mail.on_message = "drop"
    for _ in range(4):
        work(mail.executor)
        later(minutes=1)
    assert (sender.status(approved), len(mail.messages)) == ("indeterminate", 1)


def test_nothing_goes_unencrypted_by_default(sender, approved, mail):
    work(smtp.build(smtp.Settings(**mail.settings)))
    assert (sender.status(approved), mail.messages) == ("executing", [])


@pytest.mark.parametrize(
    "changes",
    [
        {"to": ["a@example.org\r\nBcc: c@example.org"]},
        {"to": ["A <a@example.org>"]},
        {"to": "a@example.org, c@example.org"},
        {"to": []},
        {"subject": "Hello\r\nBcc: c@example.org"},
        {"subject": "=?utf-8?q?other_words?="},
        {"bcc": ["c@example.org"]},
    ],
)
def test_nothing_can_slip_into_a_header(sender, changes):
    problem = refused(sender.send(release(sender, CONTRACT, **changes)), 422, "invalid")
    assert problem["field"].startswith(f"parameters.{next(iter(changes))}")


def test_a_release_needs_a_document(sender):
    assert refused(sender.send(release(sender)), 422, "invalid")["field"] == "attachments"


@pytest.mark.parametrize(("password", "status"), [(PASSWORD, "succeeded"), ("fälsch", "executing")])
def test_a_password_beyond_ascii_leaves_no_doubt(sender, approved, mail, password, status):
    work(smtp.build(smtp.Settings(security="none", user="console", password=password, **mail.settings)))
    assert (sender.status(approved), len(mail.messages)) == (status, status == "succeeded")


def test_a_server_that_drips_its_reply_is_cut_off(sender, approved, mail):
    mail.on_recipient["b@example.org"] = "drip"
    work(smtp.build(smtp.Settings(security="none", timeout="1s", **mail.settings)))
    reply = sender.read(approved)
    assert (reply["status"], mail.messages) == ("executing", [])
    assert "did not answer in time" in reply["reason"]
