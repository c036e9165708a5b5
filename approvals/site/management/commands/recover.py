from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from approvals.identity import directory
from approvals.identity.authority import AuthorityTransaction
from approvals.identity.models import ADMINISTRATOR
from approvals.policy import payees
from approvals.site import bootstrap
from audit.proof import kinds


class Command(BaseCommand):
    help = "Invites an administrator where fewer than two can still sign. It goes on the record as the operator's act."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", help="an existing person's name or address, or a new one's name")
        parser.add_argument("--reason", required=True)

    def handle(self, *args: Any, **options: Any) -> None:
        if not (key := payees.name_key(options["name"])) or not options["reason"].strip():
            raise CommandError("Give a name and a reason.")
        with AuthorityTransaction() as tx:
            people = directory.at(tx.version).people.values()
            if sum(ADMINISTRATOR in person.roles and bool(person.passkeys) for person in people) >= 2:
                raise CommandError("Two administrators can still sign. Let them invite or add this person.")
            named = [each for each in people if options["name"] in (each.id, each.email)]
            named = named or [each for each in people if payees.name_key(each.name) == key]
            if len(named) > 1:
                choices = ", ".join(each.email or each.id for each in named)
                raise CommandError(f"Several people have that name. In its place, give one of: {choices}")
            known = next(iter(named), None)
            roles = [*(known.roles if known else ()), ADMINISTRATOR]
            founder = bootstrap.add_founder(tx, options["name"], roles, id=known.id if known else "")
            tx.record(kinds.RECOVERED, actor=kinds.CONSOLE, subject=founder.id, reason=options["reason"])
        self.stdout.write(founder.link)
