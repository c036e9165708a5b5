import json
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import call_command
from django.core.management.base import CommandError
from django.db import OperationalError

from approvals.actions import sepa
from approvals.demo import executors, gateways, ownership, policies, seed
from approvals.demo.command import DemoCommand
from approvals.demo.config import read_executors
from approvals.execution import folder_check
from approvals.identity import authority
from approvals.policy import store
from approvals.policy.rules import Policy
from approvals.site import bootstrap, child_processes
from approvals.site.worker.failures import run_logging_failure


class Command(DemoCommand):
    help = "Migrates and seeds the demo's database, and prints how to get in."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--empty", action="store_true")
        parser.add_argument("--policy")
        parser.add_argument("--executors", type=Path)
        parser.add_argument("--mcp", action="append", default=[])

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            ownership.require_database(settings.DATA_DIR, settings.DATABASE_URL)
            policy = policies.read(options["policy"]) if options["policy"] else None
            if options["executors"]:
                executors.add(options["executors"])
            servers = gateways.add_executors(options["mcp"]) if options["mcp"] else []
            call_command("migrate", verbosity=0, skip_checks=True)
            access = seed.prepare(examples=not options["empty"], policy=policy)
            if servers:
                gateways.set_up(servers)
            run_logging_failure(folder_check.advance)
            if policy:
                self._warn_of_what_is_missing(policy, servers)
            child_processes.say_ready(json.dumps(access))
        except OperationalError as error:
            raise CommandError(f"The database cannot be used: {error}") from None
        except (bootstrap.WrongFolder, ownership.CannotStart) as error:
            raise CommandError(str(error)) from None

    def _warn_of_what_is_missing(self, given: Policy, servers: list[str]) -> None:
        if store.in_force(authority.version()).source != gateways.with_gateways(given.source, servers):
            self.stderr.write(
                "This demo already has another policy, and keeps it: --policy is for a new demo. "
                "Change it on the Policy page, or choose a new --data-dir."
            )
            return
        named = {each.executor for each in given.paying_accounts if each.executor}
        for name in sorted(named - read_executors(settings.DATA_DIR / "executors.yaml").keys() - {sepa.EXECUTOR}):
            self.stderr.write(f"The policy names the executor {name}. Its proposals wait until --executors gives it.")
