from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from approvals.core import exceptions, text
from approvals.oversight import replay
from approvals.proposals import access
from audit import alarms, content


class Command(BaseCommand):
    help = "Runs the recorded policy on the recorded facts of a proposal, and explains each rule."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("proposal", help="its id")

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            replays = replay.replay_assessments(access.read(options["proposal"]))
        except (exceptions.RequestError, alarms.Tampered, content.Erased) as error:
            raise CommandError(str(error)) from None
        lines = [] if replays else ["No policy file judges information, or a change to the console."]
        for each in replays:
            result = "the same assessment" if each.is_same else "A DIFFERENT ASSESSMENT"
            lines.append(f"Revision {each.revision}, policy {each.assessment['policy']}: {result}. Needs {each.needs}.")
            for step in each.steps:
                lines.append(f"  {step.rule}: {step.title}. {step.result}")
                lines += [f"      {name}: {value}" for name, value in (*step.conditions, *step.read)]
        self.stdout.write("\n".join(map(text.escape_hidden, lines)))
        if not all(each.is_same for each in replays):
            raise CommandError("The policy does not give what was recorded.")
