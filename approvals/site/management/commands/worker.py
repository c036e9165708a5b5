from argparse import ArgumentParser, ArgumentTypeError
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError

from approvals.core import queues
from approvals.execution.executors import config
from approvals.operations import heartbeat
from approvals.policy.yaml_file import ConfigError
from approvals.site import child_processes, garbage_collection, startup
from approvals.site.worker import process
from approvals.site.worker.failures import run_logging_failure
from approvals.site.worker.loops import ExecutionLoops


def _queues(given: str) -> set[str]:
    try:
        return {queues.BY_NAME[name.strip()] for name in given.split(",")}
    except KeyError as unknown:
        raise ArgumentTypeError(f"there is no queue {unknown}; choose from {', '.join(queues.BY_NAME)}") from None


def _execution_loops() -> ExecutionLoops:
    if settings.EXECUTORS_FILE and not config.path().is_file():
        raise CommandError(f"COUNTERSIGN_EXECUTORS_FILE is {config.path()}, which is not a file that can be read.")
    try:
        return ExecutionLoops(config.load())
    except ConfigError as mistakes:
        raise CommandError(f"{config.path()}:\n{mistakes}") from None


class Command(BaseCommand):
    help = "Runs the worker: carries out what was authorized, signs the log, and runs the scheduled tasks."
    requires_system_checks = ["countersign"]  # checking URLs would load the whole site

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--queues",
            type=_queues,
            default=set(queues.BY_NAME.values()),
            metavar="NAME,NAME",
            help=f"work only on some of: {', '.join(queues.BY_NAME)}",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        loops = _execution_loops() if queues.EXECUTION in options["queues"] else None
        startup.require_valid()
        if loops:
            run_logging_failure(heartbeat.touch)
        garbage_collection.configure()
        process.run(options["queues"], loops, on_ready=lambda: child_processes.say_ready("The worker is ready"))
