"""Times the oversight pages, the exports and the verifier on generated history: python -m bench.oversight DIR PART."""

import argparse
import random
import resource
import statistics
import sys
import time
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

import psutil

from bench import history

ROUNDS = 20


def officer():
    from approvals.identity.authority import Amendment
    from approvals.site import founding
    from tests.support.clients import Person, ok
    from tests.support.console import client

    with Amendment() as log:
        link = founding.add_founder(log, "Benchmark", ["compliance"]).link
    ok((person := Person(client())).register(link))
    return person


def addresses(chance: random.Random) -> list[tuple[str, str]]:
    """One of each, about a proposal drawn from anywhere in the history."""
    from approvals.oversight.models import Case
    from approvals.proposals.models import Proposal
    from approvals.review.models import Decision
    from audit import tree

    case = Case.objects.filter(position__gte=chance.randrange(tree.size() - 1000)).order_by("position").first()
    proposal = Proposal.objects.get(id=case.proposal)
    person = Decision.objects.filter(proposal=proposal).values_list("person", flat=True).first() or ""
    day, agent, model = proposal.submitted_at.date(), proposal.proposer, chance.choice(history.MODELS)
    payee, week = proposal.summary.partition(" to ")[2], f"first={day - timedelta(days=6)}&last={day}"
    timeline = [
        *("", f"before={case.position}", "show=notable", "show=persona", "show=signatures", "show=execution", week),
        *(f"actor={person}", f"actor={agent}&show=signatures", f"actor=worker&{week}", f"subject={proposal.id}"),
    ]
    searches = [
        *("", f"before={case.position}", "text=invoice", "text=inv", "text=nowhere", f"text={proposal.reference}"),
        *("text=invoice matches order due", f"text={proposal.iban}", f"payee={payee}", "payee=example", week),
        *(f"iban={proposal.iban}", "iban=DE", f"least={case.amount}&most={case.amount}", "least=5000", "most=2"),
        *(f"agent={agent}", f"model={model}", f"person={person}", "action=tool.call", "status=rejected"),
        *("status=failed", "flag=hasty", f"fingerprint={proposal.fingerprint[:19]}", "model=small large"),
        f"text=invoice&model={model}&person={person}&status=rejected&least=500&{week}",
        f"text=invoice&payee=example&agent={agent}&currency=USD&flag=hasty&status=rejected",
    ]
    return [
        *(("Timeline", f"/timeline?{query}") for query in timeline),
        *(("Search", f"/timeline/search?{query}") for query in searches),
        ("An entry's proof", f"/timeline/entries/{case.position}"),
        ("Case file", f"/proposals/{proposal.id}/case"),
        ("Bundle", f"/proposals/{proposal.id}/evidence"),
        *(("Oversight", f"/timeline/oversight?days={days}") for days in (30, 364)),
        ("Who could approve", f"/timeline/authority?day={day}"),
        ("Holds and erasure", "/timeline/records"),
        ("Log health", "/timeline/health"),
    ]


def pages(directory: Path) -> None:
    person, chance, times = officer(), random.Random(1), {}
    for round in range(ROUNDS + 1):
        for number, (page, path) in enumerate(addresses(chance)):
            began = time.perf_counter()
            person.get(path).raise_for_status()
            if round:  # the first loads templates and code
                times.setdefault(number, (page, path, []))[2].append(1000 * (time.perf_counter() - began))
    for page, path, taken in times.values():
        p95 = statistics.quantiles(taken, n=20, method="inclusive")[-1]
        print(f"{page:18} median {statistics.median(taken):5.0f} ms  p95 {p95:5.0f} ms  {path[:110]}")


def _timed(*command: str) -> None:
    from audit import tree

    began = time.perf_counter()
    process, peak = psutil.Popen([sys.executable, "-m", "approvals.site.cli", *command]), 0
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children())))
        time.sleep(0.1)
    if process.returncode:
        sys.exit(process.returncode)
    seconds = time.perf_counter() - began
    print(f"{command[0]}: {seconds:.1f} s, {tree.size() / seconds:,.0f} entries/s, {peak >> 20} MB")


def export(directory: Path) -> None:
    (directory / "log.jsonl").unlink(missing_ok=True)
    _timed("export_log", str(directory / "log.jsonl"))


def verify(directory: Path) -> None:
    from audit import keys

    _timed("verify", str(directory / "log.jsonl"), "--key", str(keys.log_signer().verifier_key))


def tables(directory: Path) -> None:
    """Reads both CSV exports to their ends."""
    from django.test import Client

    client = Client(HTTP_HOST="localhost")
    client.cookies.load(dict(officer().http.cookies))
    for what in ("proposals", "entries"):
        began, rows = time.perf_counter(), 0
        for chunk in client.get(f"/timeline/export/{what}.csv").streaming_content:
            if not rows:
                first = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
            rows += chunk.count(b"\n")
        last = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
        print(f"{what}.csv: {rows:,} rows in {time.perf_counter() - began:.0f} s, from {first} MB to {last} MB")


def main() -> None:
    parts = {part.__name__: part for part in (pages, export, verify, tables)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="as filled by bench.history")
    parser.add_argument("part", choices=parts)
    options = parser.parse_args()
    with history.console(options.directory.absolute()):
        parts[options.part](options.directory.absolute())


if __name__ == "__main__":
    main()
