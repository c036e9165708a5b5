from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError

from approvals.control.setup import change, file
from approvals.core import exceptions
from approvals.demo import policies
from approvals.execution.executors import config, connection_test
from approvals.identity import directory
from approvals.identity.models import ADMINISTRATOR
from approvals.policy.yaml_file import ConfigError
from approvals.site import startup


class Command(BaseCommand):
    help = "Keeps people, agents, budgets, payees and policy in a file, and tests executors' connections."
    requires_system_checks = ["countersign"]

    def add_arguments(self, parser: ArgumentParser) -> None:
        verbs = parser.add_subparsers(dest="verb", required=True)
        export = verbs.add_parser("export", help="print the set-up as YAML")
        export.add_argument("--starter", choices=policies.STARTERS, help="with this policy in place of the console's")
        apply = verbs.add_parser("apply", help="propose the difference between a file and the console")
        apply.add_argument("file", type=Path)
        apply.add_argument("--as", dest="name", required=True, help="your name or address, as an administrator")
        apply.add_argument("--dry-run", action="store_true", help="print the difference, and propose nothing")
        verbs.add_parser("test-executors", help="try each executor's connection, and send no order")

    def handle(self, *args: Any, **options: Any) -> None:
        path = options.get("file") or config.path()
        try:
            if options["verb"] == "test-executors":
                self._test_executors()
                return
            startup.check()
            if options["verb"] == "export":
                starter = {"policy": policies.read(options["starter"]).source} if options["starter"] else {}
                self.stdout.write(file.to_yaml(file.export(directory.current()) | starter))
            else:
                self._apply(path.read_text(encoding="utf-8-sig"), options["name"], dry_run=options["dry_run"])
        except ConfigError as mistakes:
            raise CommandError("\n".join(f"{path}, {message}" for message in mistakes.messages)) from None
        except UnicodeDecodeError:
            raise CommandError(f"{path} is not UTF-8. Save it as UTF-8.") from None
        except exceptions.RequestError as error:
            raise CommandError(error.detail) from None
        except OSError as error:
            raise CommandError(str(error)) from None

    def _apply(self, source: str, name: str, *, dry_run: bool) -> None:
        found = file.people_called(directory.current(), name) if name else []
        if len(found) != 1 or ADMINISTRATOR not in found[0].roles:
            raise CommandError("--as takes the name or address of exactly one administrator.")
        difference = change.compare(source, actor=found[0].id)
        for step in difference.steps:
            self.stdout.write(step.sentence)
        if not difference.steps:
            self.stdout.write("The console is already as the file says.")
        elif not dry_run and (proposal := change.propose(difference, actor=found[0].id)):
            self.stdout.write(f"\nNothing changes until it is signed: {settings.ORIGIN}{proposal.get_absolute_url()}")

    def _test_executors(self) -> None:
        results = {name: connection_test.run(executor) for name, executor in config.load().items()}
        if not results:
            raise CommandError(f"{config.path()} names no executor.")
        for name, result in results.items():
            self.stdout.write(f"{name}: {result.sentence}")
        if failed := [name for name, result in results.items() if result.failed]:
            raise CommandError(f"The test failed for {', '.join(failed)}.")
