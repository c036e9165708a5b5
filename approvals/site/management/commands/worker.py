from typing import Any

from django.core.management.base import BaseCommand, CommandError

from approvals.execution.executors import config
from approvals.operations import heartbeat
from approvals.policy.yaml_file import ConfigError
from approvals.site import child_processes, garbage_collection, startup
from approvals.site.worker import Worker


class Command(BaseCommand):
    help = "Runs the worker: carries out what was authorized, signs the log, and minds the clock."
    requires_system_checks = ["countersign"]  # checking URLs would load the whole site

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            executors = config.load()
        except ConfigError as mistakes:
            raise CommandError(f"{config.path()}:\n{mistakes}") from None
        startup.require_valid()
        heartbeat.touch()
        garbage_collection.configure()
        Worker(executors).run(on_ready=lambda: child_processes.say_ready("The worker is ready"))
