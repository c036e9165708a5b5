from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.db import OperationalError

from approvals.actions.custom_payment import CustomPayment
from approvals.identity import authority, directory
from approvals.policy import examples, missing_setup, preview, store, stranded
from approvals.policy.rules import Policy
from approvals.policy.yaml_file import ConfigError

_UNIT_EXAMPLES = {"major": "1250 USD is $1,250.00", "minor": "1250 USD is $12.50"}
_STATE_THE_UNIT = "Under payment, state unit: minor or unit: major."
_IMPLIED = "If that is wrong, give it a payment key, or say payment: false."


class Command(BaseCommand):
    help = "Tries a policy file. To put one in force, propose it on the console's Policy page."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        verbs = parser.add_subparsers(dest="verb", required=True)
        check = verbs.add_parser("check", help="report its mistakes")
        test = verbs.add_parser("test", help="run example cases against it")
        past = verbs.add_parser("replay", help="show how it would have treated past proposals")
        for verb in (check, test, past):
            verb.add_argument("policy", type=Path)
        test.add_argument("cases", type=Path)
        past.add_argument("--last", type=int, default=1000, metavar="N", help="how many proposals (1000)")

    def handle(self, *args: Any, **options: Any) -> None:
        path = options["policy"]
        try:
            policy = Policy.draft(path.read_text(encoding="utf-8-sig"))
            if options["verb"] == "test":
                path = options["cases"]
                self._report(examples.run(policy, path.read_text(encoding="utf-8-sig")))
            elif options["verb"] == "replay":
                self.check(tags=["countersign"])
                self._replay(policy, max(options["last"], 0))
            else:
                self.stdout.write(f"{path} has no mistakes.")
                self._describe_payments(policy)
        except ConfigError as mistakes:
            raise CommandError("\n".join(f"{path}, {message}" for message in mistakes.messages)) from None
        except UnicodeDecodeError:
            raise CommandError(f"{path} is not UTF-8. Save it as UTF-8.") from None
        except (OSError, OperationalError) as error:
            raise CommandError(str(error)) from None

    def _describe_payments(self, policy: Policy) -> None:
        for name, action in policy.actions.items():
            if isinstance(action, CustomPayment):
                unit = action.mapping.unit
                line = f"{name} is a payment: {action.mapping.amount} is in {unit} units, so {_UNIT_EXAMPLES[unit]}."
                self.stdout.write(line if policy.settings[name].states_payment else f"{line} {_IMPLIED}")
        for name in missing_setup.doubtful_units(policy):
            self.stdout.write(f"Warning: the amount of {name} is an integer, as cents often are. {_STATE_THE_UNIT}")

    def _report(self, results: list[examples.Result]) -> None:
        for name, failures in results:
            self.stdout.write(f"FAILED  {name}: {'; '.join(failures)}" if failures else f"ok      {name}")
        if failed := sum(bool(result.failures) for result in results):
            raise CommandError(f"{failed} of {len(results)} cases failed.")
        self.stdout.write(f"All {len(results)} cases hold.")

    def _replay(self, policy: Policy, count: int) -> None:
        replayed = differing = 0
        in_force = store.in_force(authority.version())
        for each in preview.compare(in_force, policy, count):
            replayed += 1
            if each.differs:
                differing += 1
                self.stdout.write(
                    f"{each.proposal.id}  {each.proposal.summary}\n    was: {each.was}\n    would be: {each.would}"
                )
        self.stdout.write(f"{differing} of {replayed} proposals would have been treated differently.")
        for sentence in stranded.count(in_force, policy, directory.current()).sentences():
            self.stdout.write(sentence)
