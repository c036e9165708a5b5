from argparse import ArgumentParser
from importlib import resources
from typing import Any

from django.conf import settings
from django.core.management import call_command
from django.core.management.base import BaseCommand, CommandError

from approvals.identity import authority
from approvals.identity.authority import AuthorityTransaction
from approvals.identity.models import ADMINISTRATOR, ROLES
from approvals.policy import payees
from approvals.site import bootstrap
from audit import keys, stores


class Command(BaseCommand):
    help = "Sets up a new console: its secrets, its database, the default policy and the founders' invitations."
    requires_system_checks = ["countersign"]

    def add_arguments(self, parser: ArgumentParser) -> None:
        for role in ROLES:
            words = f"a founder with the role {role}; repeat it for more"
            parser.add_argument(f"--{role}", action="append", default=[], metavar="NAME", help=words)

    def handle(self, *args: Any, **options: Any) -> None:
        founders: dict[str, tuple[str, list[str]]] = {}
        for role in ROLES:
            for name in options[role]:
                founders.setdefault(payees.name_key(name), (name.strip(), []))[1].append(role)
        if not options[ADMINISTRATOR] or "" in founders:
            raise CommandError(
                'Name the founders, best two administrators: --administrator "NAME" --administrator "NAME"'
            )
        try:
            call_command("migrate", verbosity=0, skip_checks=True)
            with AuthorityTransaction() as tx:
                if bootstrap.is_founded():
                    raise CommandError("This console is set up already. Its administrators can add people.")
                if (store := stores.current()).is_remote and store.read_counter(authority.SUBJECT):
                    raise CommandError(f"{store} belongs to another console. Choose an empty bucket or prefix.")
                bootstrap.found(tx, resources.files("approvals.policy").joinpath("default.yaml").read_text("utf-8"))
                links = {name: bootstrap.add_founder(tx, name, roles).link for name, roles in founders.values()}
        except bootstrap.WrongFolder as error:
            raise CommandError(str(error)) from None
        self.stdout.write("Give each founder their own link. It works once, for seven days.\n\n")
        for name, link in links.items():
            self.stdout.write(f"  {name}: {link}")
        self.stdout.write(f"\nThe log's verifier key is {keys.log_signer().verifier_key}")
        self.stdout.write(f"The secrets are in {settings.DATA_DIR}. Without them the database is of no use.")
