from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand

from approvals.execution import folder_check, rebuild_totals
from approvals.identity import authority, freezes
from audit.models import Alarm
from audit.proof import kinds


class Command(BaseCommand):
    help = (
        "After an alarm was looked into: accepts the people, keys, policy and budgets that are stored now, "
        "and this data folder, "
        "rebuilds the running totals, and freezes dispatch until two administrators have checked them. "
        "A row whose seal is broken stays void."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--reason", required=True)

    def handle(self, *args: Any, **options: Any) -> None:
        with authority.AuthorityTransaction() as tx:
            tx.record(kinds.ALARMS_CLEARED, actor=kinds.CONSOLE, subject=kinds.CONSOLE, reason=options["reason"])
            reason = "Alarms were cleared. Check people, passkeys, agents, payees, budgets and policy."
            freezes.freeze(tx, actor=kinds.CONSOLE, reason=reason)
            authority.reseal()
            folder_check.accept()
            cleared, _ = Alarm.objects.all().delete()
            altered = rebuild_totals.rebuild()
        for id in altered:
            self.stderr.write(f"Proposal {id} was changed outside the console, so its part of the totals may be wrong.")
        self.stdout.write(f"Cleared {cleared} alarms. Dispatch is frozen until administrators lift the freeze.")
