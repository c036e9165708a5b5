"""Generates history through the console's own functions, with real signatures: python -m bench.history DIR."""

import argparse
import json
import os
import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import django
import time_machine
from rich import progress
from schwifty import IBAN

from approvals.site import folder
from approvals.site.postgres import PrivatePostgres

MODELS = ["model-small-1", "model-large-2", "model-large-3"]
TRADES = ["Supplies", "Logistics", "Catering", "Hosting", "Cleaning", "Printing", "Travel", "Legal"]
A_ROUND = 100  # proposals
SPAN = timedelta(days=360)


@contextmanager
def console(directory: Path) -> Iterator[None]:
    """Django, on a private PostgreSQL in this folder."""
    folder.make_secrets(directory)
    postgres = PrivatePostgres(directory / "postgres", durable=False)
    os.environ.update(DJANGO_SETTINGS_MODULE="approvals.site.settings", COUNTERSIGN_DATA_DIR=str(directory))
    os.environ.update(DATABASE_URL=postgres.url, COUNTERSIGN_ORIGIN="http://localhost:8000")
    django.setup()
    postgres.start()
    try:
        yield
    finally:
        postgres.stop()


class History:
    def __init__(self, chance: random.Random) -> None:
        from approvals.identity import roster
        from approvals.identity.authority import Amendment
        from approvals.policy import budgets
        from approvals.site import founding
        from tests.support.clients import Person, ok
        from tests.support.console import ACCOUNT, client

        self.chance, self.reviewers = chance, [Person(client()) for _ in range(3)]
        known = roster.current()
        self.agent = next(iter(known.agents))
        for number, person in enumerate(self.reviewers, 1):
            id = next(each.id for each in known.people.values() if each.name == f"Reviewer {number}")
            with Amendment() as log:
                link = founding.add_founder(log, "", ["reviewer"], id=id).link
                budgets.set_budget(log, actor="console", holder=ACCOUNT, currency="EUR", period="month", limit=None)
            ok(person.register(link))
        self.payees = [
            {"name": f"Example {TRADES[n % len(TRADES)]} {n}", "iban": str(IBAN.generate("DE", "37040044", str(n)))}
            for n in range(1, 2001)
        ]

    def body(self) -> dict:
        chance, invoice = self.chance, self.chance.randrange(10**7)
        payee = self.payees[int(len(self.payees) * chance.random() ** 2)]
        parameters = {"amount": f"{min(chance.lognormvariate(5, 1.2), 50_000) + 1:.2f}", "payee": payee}
        parameters |= {"currency": "EUR" if chance.random() < 0.97 else "USD", "reference": f"Invoice {invoice}"}
        return {
            "status": "proposal",
            "action": "payment.transfer",
            "parameters": parameters,
            "rationale": f"Invoice {invoice} matches order {chance.randrange(10**5)} and is due this week.",
            "profile": {"model": chance.choice(MODELS)},
        }

    def round(self, clock: time_machine.Traveller, most_items: int) -> None:
        """Some proposals, from submission to outcome. Only the call to the bank is left out."""
        from approvals.execution import dispatch
        from approvals.execution.executors.base import Answer, Outcome
        from approvals.identity import authority
        from approvals.intake import submit
        from tests.support.console import executor

        version, chance = authority.version(), self.chance
        requests = [
            submit.Request(self.body(), actor=self.agent, idempotency_key=os.urandom(8).hex(), version=version)
            for _ in range(A_ROUND)
        ]
        waiting = [receipt.proposal for receipt in submit.submit_all(requests) if receipt.proposal.wanted]
        for person in chance.sample(self.reviewers, 2):
            todo, waiting = waiting, []
            while todo:
                size = chance.randint(1, most_items)
                clock.shift(chance.expovariate(1 / (20 * size)))
                decision = "reject" if chance.random() < 0.03 else "approve"
                waiting += [each for each in self.sign(person, decision, todo[:size]) if each.wanted]
                todo = todo[size:]
        calls, _ = dispatch.begin("bank", executor("http://localhost/never-called"), A_ROUND)
        dispatch.record([(call, Answer(Outcome.SUCCEEDED, "", f"B{chance.randrange(10**9)}")) for call in calls])

    def sign(self, person, decision: str, proposals: list) -> list:
        from approvals.review import signing

        items = [{"proposal": p.id, "fingerprint": p.fingerprint, "assessment": p.assessment} for p in proposals]
        statement, options = signing.begin(signing.Intent(decision=decision, items=items), actor=person.id)
        return signing.finish(statement, person.passkey.get(options), actor=person.id)


def generate(directory: Path, entries: int, most_items: int, seconds: float) -> None:
    """Carries on where an earlier run stopped."""
    from django.core.management import call_command
    from django.db import connection

    from approvals.oversight import indexing
    from approvals.site.demo import seed
    from audit import gathering, tree

    call_command("migrate", verbosity=0)
    now, deadline = datetime.now(UTC), os.times().elapsed + seconds
    saved = directory / "clock.json"
    start = datetime.fromisoformat(json.loads(saved.read_text())) if saved.exists() else now - SPAN
    with time_machine.travel(start) as clock, progress.Progress() as bar:
        if not tree.size():
            seed.prepare(examples=False)
        history, task = History(random.Random(tree.size())), bar.add_task("Generating", total=entries)
        while (size := tree.size()) < entries and os.times().elapsed < deadline:
            clock.move_to(max(now - SPAN * (1 - size / entries), datetime.now(UTC)))
            history.round(clock, most_items)
            gathering.sequenced()
            indexing.catch_up()
            saved.write_text(json.dumps(datetime.now(UTC).isoformat()))
            bar.update(task, completed=tree.size())
    connection.cursor().execute("ANALYZE")
    print(f"{tree.size():,} entries in {directory}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--entries", type=int, default=1_000_000)
    parser.add_argument("--most-items", type=int, default=50, help="a statement covers from 1 to this many proposals")
    parser.add_argument("--seconds", type=float, default=float("inf"), help="stop after this long")
    options = parser.parse_args()
    with console(options.directory.absolute()):
        generate(options.directory, options.entries, options.most_items, options.seconds)


if __name__ == "__main__":
    sys.exit(main())
