"""Reads notifications.yaml in the data folder. Without that file, no one is told anything."""

import logging
from datetime import timedelta
from email.utils import parseaddr
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Literal, Self

from django.conf import settings
from pydantic import Field, field_validator, model_validator

from approvals.core import endpoints
from approvals.identity.models import ADMINISTRATOR
from approvals.notifications.models import Reason
from approvals.policy.schema import Duration, Name, Section
from approvals.policy.yaml_file import ConfigError, YamlFile

logger = logging.getLogger(__name__)

Role = Annotated[str, Field(pattern=r"^(administrator|compliance|reviewer(:\S+)?)$")]
Details = bool | Literal["amounts"]  # how much a message says of a proposal


class Email(Section):
    host: str = Field(pattern=r"^\S+$")
    port: int = Field(587, ge=1, le=65535)
    security: Literal["starttls", "tls", "none"] = "starttls"
    user: str = ""
    password: str = ""
    sender: str
    details: Details = False

    @field_validator("sender")
    @classmethod
    def _is_address(cls, sender: str) -> str:
        if "@" not in parseaddr(sender)[1] or not sender.isprintable():
            raise ValueError("Give an address, such as Countersign <countersign@example.org>")
        return sender

    @model_validator(mode="after")
    def _is_private(self) -> Self:
        if self.password and self.security == "none":
            raise ValueError("A password is sent only with the security starttls or tls")
        if self.security == "none" and not endpoints.is_loopback(self.host):
            raise ValueError("Mail goes unencrypted to this machine alone. Use starttls or tls")
        return self


class Channel(Section):
    url: str = Field(pattern=r"^[a-z0-9]+://\S+$")
    roles: list[Role] = []  # none: whomever a proposal needs
    tell: list[Reason] = list(Reason)
    details: Details = False

    @field_validator("url")
    @classmethod
    def _is_private(cls, url: str) -> str:
        """apprise names a service's plain and encrypted forms apart, as in ntfy:// and ntfys://."""
        from apprise.plugins import N_MGR  # here, as it is large and most consoles never need it

        scheme = url.partition(":")[0]
        if scheme in N_MGR:
            service = N_MGR[scheme]
            plain, secure = (
                [names] if isinstance(names, str) else list(names or ())
                for names in (service.protocol, service.secure_protocol)
            )
            if secure and scheme in plain and scheme not in secure:
                host = (service.parse_url(url) or {}).get("host") or ""
                if not endpoints.is_loopback(host):
                    raise ValueError(f"Use {secure[0]}://. Unencrypted messages go to this machine alone")
        return url


class Settings(Section):
    email: Email | None = None
    channels: dict[Name, Channel] = {}
    gather_for: Duration = timedelta(seconds=20)
    at_most_every: Duration = timedelta(minutes=5)
    urgent_within: Duration = timedelta(minutes=15)
    urgent_every: Duration = timedelta(seconds=15)
    remind_every: Duration = timedelta(days=1)
    escalate_before: Duration = timedelta(hours=2)
    escalate_to: list[Role] = [ADMINISTRATOR]


def path() -> Path:
    return Path(settings.DATA_DIR) / "notifications.yaml"


def load(file: Path | None = None) -> Settings | None:
    """Raises ConfigError. The file is read each time, so a change needs no restart."""
    try:
        return _parse((file or path()).read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        return None
    except (OSError, UnicodeError) as error:
        raise ConfigError([f"The file cannot be read as UTF-8 text: {error}."]) from None


@lru_cache(maxsize=1)
def _parse(source: str) -> Settings:
    return YamlFile(source).validate(Settings)


def load_if_valid() -> Settings | None:
    """For the worker, which logs a mistake in the file once and carries on."""
    try:
        return load()
    except ConfigError as mistakes:
        _log_once(str(mistakes))
        return None


@lru_cache(maxsize=1)
def _log_once(mistakes: str) -> None:
    logger.error("No one is notified until %s is mended:\n%s", path(), mistakes)
