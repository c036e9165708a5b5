from collections.abc import Sequence
from typing import Any

from django.apps import AppConfig
from django.db.migrations import Migration
from django.db.models.signals import post_migrate


class ExecutionConfig(AppConfig):
    name = "approvals.execution"

    def ready(self) -> None:
        post_migrate.connect(_seal_after_upgrade, sender=self)


def _seal_after_upgrade(plan: Sequence[tuple[Migration, bool]] = (), **_: Any) -> None:
    from approvals.execution import recount

    if any(str(migration) == "proposals.0004_total_seals" and not backwards for migration, backwards in plan):
        recount.after_upgrade()
