import json
from argparse import ArgumentParser
from typing import Any

from django.core.management import call_command
from django.core.management.base import BaseCommand, CommandError
from django.db import OperationalError

from approvals.site import children, founding
from approvals.site.demo import seed


class Command(BaseCommand):
    help = "Migrates and seeds the demo's database, and prints how to get in."
    requires_system_checks = ["countersign"]

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--empty", action="store_true")

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            call_command("migrate", verbosity=0, skip_checks=True)
            children.say_ready(json.dumps(seed.prepare(examples=not options["empty"])))
        except OperationalError as error:
            raise CommandError(f"The database cannot be used: {error}") from None
        except founding.WrongFolder as error:
            raise CommandError(str(error)) from None
