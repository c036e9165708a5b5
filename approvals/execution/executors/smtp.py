"""Carries out `document.release`: one message, to all of its recipients or to none."""

import smtplib
import ssl
from contextlib import closing
from email import policy, utils
from email.message import EmailMessage
from typing import Literal, Self

import orjson
import pydantic

from approvals.actions.document_release import Address, DocumentRelease
from approvals.core import endpoints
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
        message = self._message(order, document["parameters"], document["attachments"])
        handed_over = False
        try:
            with closing(self._connect()) as server:
                self._greet(server)
                _expect(server.mail(self._settings.sender), "the sender")
                for recipient in document["parameters"]["to"]:
                    _expect(server.rcpt(recipient), f"the recipient {recipient}")
                handed_over = True
                _expect(server.data(message.as_bytes()), "the message")
        except _Refused as refusal:
            return refusal.answer
        except smtplib.SMTPDataError as error:  # of the command that comes before the message
            return _Refused(error.smtp_code, "the message").answer
        except OSError as error:  # as every error of smtplib is
            if handed_over:
                return Answer(Outcome.UNKNOWN, "The connection broke after the message was handed over.")
            return Answer(Outcome.UNSENT, f"The mail server could not be used ({type(error).__name__}).")
        return Answer(Outcome.SUCCEEDED, "The mail server accepted it.", str(message["Message-ID"]))

    def _connect(self) -> smtplib.SMTP:
        settings, seconds = self._settings, self.timeout.total_seconds()
        domain = settings.sender.partition("@")[2]
        if settings.security == "tls":
            return smtplib.SMTP_SSL(settings.host, settings.port, domain, timeout=seconds, context=self._tls)
        return smtplib.SMTP(settings.host, settings.port, domain, timeout=seconds)

    def _greet(self, server: smtplib.SMTP) -> None:
        if self._settings.security == "starttls":
            server.starttls(context=self._tls)
        server.ehlo_or_helo_if_needed()
        if self._settings.user:
            server.login(self._settings.user, self._settings.password)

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


def _expect(reply: tuple[int, bytes], what: str) -> None:
    if reply[0] // 100 != 2:
        raise _Refused(reply[0], what)
