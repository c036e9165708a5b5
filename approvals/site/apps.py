import re
from typing import Any

from django.apps import AppConfig
from django.conf import settings
from django.core import checks
from django.db.backends.signals import connection_created

from approvals.site import data_folder
from audit import sql

_LOCK_TIMEOUT = "30s"  # for every statement. A transaction that holds the authority lock waits less.

# As a browser writes it, since a passkey's signature covers those very characters.
_ORIGIN = re.compile(
    r"(https://([a-z0-9-]+\.)*[a-z][a-z0-9-]*(?!:443$)|http://localhost(?!:80$))(:[1-9][0-9]{0,4})?",
)


class SiteConfig(AppConfig):
    name = "approvals.site"

    def ready(self) -> None:
        checks.register(check_secrets, "countersign")
        checks.register(check_rotation, "countersign")
        checks.register(check_origin, "countersign")
        connection_created.connect(_limit_lock_waits)


def _limit_lock_waits(connection: Any, **_: Any) -> None:
    if connection.alias == "default":
        sql.limit_lock_waits(_LOCK_TIMEOUT)


def check_secrets(**_: Any) -> list[checks.CheckMessage]:
    if (
        len(settings.CONSOLE_SECRET) == len(settings.NAMING_SECRET) == len(settings.LOG_KEY) == 32
        and settings.LOG_ORIGIN
    ):
        return []
    return [
        checks.Error(
            f"There are no console secrets in {settings.DATA_DIR}.",
            hint="Set COUNTERSIGN_DATA_DIR to the console's data folder, or make one with `countersign init`.",
            id="countersign.E001",
        )
    ]


def check_rotation(**_: Any) -> list[checks.CheckMessage]:
    return [
        checks.Error("A rotation is unfinished.", hint=f"Run `countersign rotate {what}` again.", id="countersign.E003")
        for what in data_folder.ROTATED
        if data_folder.successor(settings.DATA_DIR, what).exists()
    ]


def check_origin(**_: Any) -> list[checks.CheckMessage]:
    if _ORIGIN.fullmatch(settings.ORIGIN):
        return []
    return [
        checks.Error(
            f"Passkeys cannot work at {settings.ORIGIN!r}.",
            hint="Set COUNTERSIGN_ORIGIN to an https address such as https://approvals.example.org: a host name in "
            "lower case, with no path and no default port. Only localhost may use http.",
            id="countersign.E002",
        )
    ]
