"""Carries out `document.release`: one message, to all of its recipients or to none."""

import base64
import re
import smtplib
import socket
import ssl
from contextlib import closing
from email import errors, policy, utils
from email.message import EmailMessage
from typing import Literal, Self

import orjson
import pydantic

from approvals.actions.document_release import Address, DocumentRelease
from approvals.core import endpoints
from approvals.core.deadlines import Deadline
from approvals.execution.executors import base
from approvals.execution.executors.base import Answer, Order, Outcome
from audit.proof.canonical import JSON


class Settings(base.Settings):
    host: str
    port: int = pydantic.Field(587, ge=1, le=65535)
    security: Literal["starttls", "tls", "none"] = "starttls"
    ca_file: pydantic.FilePath | None = None
    user: str | None = None
    password: str = ""
    sender: Address
    calls_at_once: int = pydantic.Field(4, ge=1, le=32)

    @pydantic.model_validator(mode="after")
    def _is_private(self) -> Self:
        if self.security == "none" and not endpoints.is_loopback(self.host):
            raise ValueError("Documents go unencrypted to this machine alone. Use starttls or tls")
        return self


def build(settings: Settings) -> SmtpExecutor:
    return SmtpExecutor(settings)


class SmtpExecutor(base.Executor):
    takes_attachments = True

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._settings = settings
        self._tls = ssl.create_default_context(cafile=settings.ca_file)
        self.endpoint = f"smtp://{settings.host}:{settings.port}"

    def send(self, order: Order) -> Answer:
        document = orjson.loads(order.document)
        if document["action"] != DocumentRelease.name:
            return Answer(Outcome.FAILED, f"This executor carries out {DocumentRelease.name} alone. Nothing was sent.")
        try:
            message = self._message(order, document["parameters"], document["attachments"])
            content = _as_data(message)
        except (ValueError, LookupError, errors.MessageError) as error:
            return Answer(Outcome.FAILED, f"No message could be made of it ({type(error).__name__}). Nothing was sent.")
        handed_over = False
        try:
            with Deadline(self.timeout.total_seconds()) as deadline, closing(self._connect(deadline)) as server:
                self._greet(server)
                _expect(server.mail(self._settings.sender), "the sender")
                for recipient in document["parameters"]["to"]:
                    _expect(server.rcpt(recipient), f"the recipient {recipient}")
                _expect(server.docmd("DATA"), "the message", first_digit=3)
                handed_over = True
                server.send(content)
                _expect(server.getreply(), "the message")
        except _Refused as refusal:
            if refusal.answer.outcome == Outcome.UNKNOWN and not handed_over:
                return Answer(Outcome.UNSENT, refusal.answer.detail)
            return refusal.answer
        except (OSError, ValueError) as error:  # every error of smtplib is an OSError
            if handed_over:
                what = "The time ran out" if deadline.has_passed else "The connection broke"
                return Answer(Outcome.UNKNOWN, f"{what} after the message was handed over.")
            cause = "it did not answer in time" if deadline.has_passed else type(error).__name__
            return Answer(Outcome.UNSENT, f"The mail server could not be used ({cause}).")
        return Answer(Outcome.SUCCEEDED, "The mail server accepted it.", str(message["Message-ID"]))

    def _connect(self, deadline: Deadline) -> smtplib.SMTP:
        settings = self._settings
        tls = self._tls if settings.security == "tls" else None

        class Client(smtplib.SMTP):
            def _get_socket(self, host: str, port: int, _timeout: float) -> socket.socket:
                return deadline.connect(host, port, tls)

        return Client(settings.host, settings.port, settings.sender.partition("@")[2])

    def _greet(self, server: smtplib.SMTP) -> None:
        user, password = self._settings.user, self._settings.password
        if self._settings.security == "starttls":
            server.starttls(context=self._tls)
        server.ehlo_or_helo_if_needed()
        if user and (user + password).isascii():
            server.login(user, password)
        elif user:  # smtplib takes ASCII alone, and RFC 4616 takes UTF-8
            credentials = base64.b64encode(f"\0{user}\0{password}".encode()).decode()
            code, reply = server.docmd("AUTH", f"PLAIN {credentials}")
            if code != 235:
                raise smtplib.SMTPAuthenticationError(code, reply)

    def _message(self, order: Order, parameters: JSON, attachments: list[JSON]) -> EmailMessage:
        sender = self._settings.sender
        message = EmailMessage(policy.SMTP.clone(cte_type="7bit"))
        message["From"], message["To"] = sender, ", ".join(parameters["to"])
        message["Subject"], message["Date"] = parameters["subject"], utils.formatdate(usegmt=True)
        message["Message-ID"] = f"<{order.key}@{sender.partition('@')[2]}>"
        message.set_content(parameters["body"])
        for file in attachments:
            kind, _, subtype = file["media_type"].partition("/")
            if kind in ("message", "multipart"):  # which may not be encoded, and so would not arrive byte for byte
                kind, subtype = "application", "octet-stream"
            message.add_attachment(order.attachments[file["digest"]], kind, subtype, filename=file["name"])
        return message


class _Refused(Exception):
    def __init__(self, code: int, what: str) -> None:
        outcome = {4: Outcome.UNSENT, 5: Outcome.FAILED}.get(code // 100, Outcome.UNKNOWN)
        nothing = "" if outcome == Outcome.UNKNOWN else " Nothing was sent."
        self.answer = Answer(outcome, f"The mail server answered {code} to {what}.{nothing}")


def _expect(reply: tuple[int, bytes], what: str, first_digit: int = 2) -> None:
    if reply[0] // 100 != first_digit:
        raise _Refused(reply[0], what)


def _as_data(message: EmailMessage) -> bytes:
    """As it follows the command DATA: a leading dot is doubled, and a dot alone ends it."""
    return re.sub(rb"(?m)^\.", b"..", message.as_bytes()).removesuffix(b"\r\n") + b"\r\n.\r\n"
