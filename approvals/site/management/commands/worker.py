from typing import Any

from django.core.management.base import BaseCommand, CommandError

from approvals.execution.executors import config
from approvals.operations import heartbeat
from approvals.policy.yamlfile import Mistakes
from approvals.site import children, memory, startup
from approvals.site.worker import Worker


class Command(BaseCommand):
    help = "Runs the worker: carries out what was authorized, signs the log, and minds the clock."
    requires_system_checks = ["countersign"]  # checking URLs would load the whole site

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            executors = config.load()
        except Mistakes as mistakes:
            raise CommandError(f"{config.path()}:\n{mistakes}") from None
        startup.require_sound()
        heartbeat.touch()
        memory.settle_in()
        Worker(executors).run(on_ready=lambda: children.say_ready("The worker is ready"))
