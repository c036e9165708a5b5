"""The base class of the demo's management commands."""

from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError

from approvals.demo import ownership


class DemoCommand(BaseCommand):
    """A part of `countersign demo`, which runs on no other console's folder."""

    requires_system_checks = ["countersign"]

    def execute(self, *args: Any, **options: Any) -> str | None:
        if not ownership.is_demo_folder(settings.DATA_DIR):
            raise CommandError(
                f"This command is a part of `countersign demo`, which did not make {settings.DATA_DIR}. "
                "Nothing was changed."
            )
        return super().execute(*args, **options)
