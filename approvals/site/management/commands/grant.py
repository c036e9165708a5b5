from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from approvals.operations import database_role


class Command(BaseCommand):
    help = "Lets a PostgreSQL role run the console, but not alter its log. Run it as the database's owner."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("role")

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            database_role.grant(options["role"])
        except database_role.RoleError as error:
            raise CommandError(str(error)) from None
        self.stdout.write(f"Put {options['role']} in the DATABASE_URL of the web server and the worker.")
