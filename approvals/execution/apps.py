from collections.abc import Sequence
from typing import Any

from django.apps import AppConfig
from django.db import connection
from django.db.migrations import Migration
from django.db.migrations.executor import MigrationExecutor
from django.db.models.signals import post_migrate

_CHANGING_TOTALS = ("_total_seals", "_time_zone")  # the migrations after which stored totals are counted again


class ExecutionConfig(AppConfig):
    name = "approvals.execution"

    def ready(self) -> None:
        post_migrate.connect(_seal_after_upgrade, sender=self)


def _seal_after_upgrade(plan: Sequence[tuple[Migration, bool]] = (), **_: Any) -> None:
    from approvals.execution import rebuild_totals, upgrade

    executor = MigrationExecutor(connection)
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        return  # the models do not fit the tables yet
    totals_are_outdated = any(migration.name.endswith(_CHANGING_TOTALS) for migration, _backwards in plan)
    if totals_are_outdated or rebuild_totals.was_never_sealed():
        rebuild_totals.after_upgrade()
    upgrade.catch_up()
