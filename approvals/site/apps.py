from typing import Any

from django.apps import AppConfig
from django.conf import settings
from django.core import checks


class SiteConfig(AppConfig):
    name = "approvals.site"

    def ready(self) -> None:
        checks.register(check_secrets, "countersign")


def check_secrets(**_: Any) -> list[checks.CheckMessage]:
    if len(settings.CONSOLE_SECRET) == len(settings.LOG_KEY) == 32 and settings.LOG_ORIGIN:
        return []
    return [
        checks.Error(
            f"There are no console secrets in {settings.DATA_DIR}.",
            hint="Set COUNTERSIGN_DATA_DIR to the console's data folder, or make one with `countersign demo`.",
            id="countersign.E001",
        )
    ]
