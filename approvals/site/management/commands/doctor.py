from typing import Any

from django.core.management.base import BaseCommand, CommandError

from approvals.site import doctor


class Command(BaseCommand):
    help = "Looks over this console's settings, secrets, database, broker and worker, and says what to mend."
    requires_system_checks = ["countersign"]

    def handle(self, *args: Any, **options: Any) -> None:
        faults = 0
        for verdict, subject, advice in doctor.examine():
            self.stdout.write(f"{verdict:<8}{subject}: {advice}" if advice else f"{verdict:<8}{subject}")
            if verdict == doctor.FAULT:
                faults += 1
        if faults:
            self.stdout.flush()  # or else, in a pipe, the verdict comes before the list
            raise CommandError("Mend what is marked as a fault.")
