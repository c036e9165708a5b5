import logging
from argparse import ArgumentParser
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError

from approvals.notifications import config, transports
from approvals.notifications.messages import Message
from approvals.policy.yaml_file import ConfigError


class Command(BaseCommand):
    help = "Checks notifications.yaml, and can send a test message through it."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", nargs="?", type=Path, default=config.path())
        parser.add_argument("--send", action="store_true", help="send a test message to each channel")
        parser.add_argument("--to", metavar="ADDRESS", help="send a test email to this address")

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            given = config.load(options["file"])
        except ConfigError as mistakes:
            raise CommandError(f"{options['file']}:\n{mistakes}") from None
        if not given:
            raise CommandError(f"There is no {options['file']}, so no one is notified.")
        if options["to"] and not given.email:
            raise CommandError("The file has no email section.")
        logging.getLogger("apprise").addHandler(logging.StreamHandler())
        test = Message("Countersign: a test", f"Notifications from {settings.ORIGIN} arrive here.")
        trials: dict[str, Callable[[], object]] = {}
        for name, channel in given.channels.items():
            if options["send"]:
                trials[name] = partial(transports.send_to_channel, channel, test)
            else:
                trials[name] = partial(transports.service_of, channel)
        if given.email:
            name = f"email through {given.email.host}:{given.email.port}"
            if options["to"]:
                trials[name] = partial(transports.send_email, given.email, options["to"], test)
            else:
                trials[name] = lambda: None  # loading the file has checked all that can be checked without sending
        failed = []
        for name, trial in trials.items():
            try:
                trial()
                self.stdout.write(f"{name}: ok")
            except transports.NotSent as error:
                failed.append(f"{name}: {error}")
        if failed or not trials:
            raise CommandError("\n".join(failed) or "The file names neither email nor a channel.")
