import json
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management import call_command
from django.core.management.base import CommandError
from django.db import OperationalError

from approvals.demo import ownership, seed
from approvals.demo.command import DemoCommand
from approvals.site import bootstrap, child_processes


class Command(DemoCommand):
    help = "Migrates and seeds the demo's database, and prints how to get in."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--empty", action="store_true")

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            ownership.require_database(settings.DATA_DIR, settings.DATABASE_URL)
            call_command("migrate", verbosity=0, skip_checks=True)
            child_processes.say_ready(json.dumps(seed.prepare(examples=not options["empty"])))
        except OperationalError as error:
            raise CommandError(f"The database cannot be used: {error}") from None
        except (bootstrap.WrongFolder, ownership.CannotStart) as error:
            raise CommandError(str(error)) from None
