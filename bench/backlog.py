"""Times the inbox and the review page of a real demo with many open proposals: python -m bench.backlog"""

import argparse
import json
import statistics
import tempfile
import time
from pathlib import Path

from bench import history
from tests.support.clients import Person
from tests.support.demo import Demo

BATCH = 500
RARE = 5000  # one proposal in so many comes from an agent that the second reviewer does not own


def fill(count, owner):
    from django.db import connection
    from schwifty import IBAN

    from approvals.identity import agents, authority
    from approvals.identity.models import Agent
    from approvals.intake import submit
    from approvals.proposals.models import Proposal
    from audit.proof.kinds import CONSOLE
    from tests.support.clients import transfer

    if not Agent.objects.filter(name="bulk-agent").exists():
        with authority.AuthorityTransaction() as tx:
            agents.save_agent(tx, actor=CONSOLE, name="bulk-agent", owner=owner, actions=["payment.transfer"])
    bulk, other = (Agent.objects.get(name=name).id for name in ("bulk-agent", "payables-agent"))
    ibans = [str(IBAN.generate("DE", "37040044", str(n + 1))) for n in range(1000)]
    version = authority.version()
    for start in range(Proposal.objects.count(), count, BATCH):
        requests = []
        for n in range(start, min(start + BATCH, count)):
            payee = {"name": f"Example {'Late' if n >= count / 2 else 'Early'} v{n % 1000}", "iban": ibans[n % 1000]}
            body = transfer(f"{1 + n % 97}.00", payee=payee, reference=f"Invoice {n}")
            actor = other if n % RARE == RARE - 1 else bulk
            requests.append(submit.SubmitRequest(body, actor=actor, idempotency_key=str(n), version=version))
        assert all(isinstance(result, submit.SubmitResult) for result in submit.submit_all(requests))
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE")  # as autovacuum would have, had they arrived over days
    return Proposal.objects.order_by("expires_at").last().get_absolute_url(), other


def enter(demo, handle):
    """A folder that is used again has spent its invitations, so the session is kept in it."""
    kept = demo.directory / f"{handle}.session"
    if not kept.exists():
        person = demo.person(handle)
        kept.write_text(json.dumps((person.id, dict(person.http.cookies))))
    id, cookies = json.loads(kept.read_text())
    http = demo.client()
    http.cookies.update(cookies)
    return id, Person(http)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--proposals", type=int, default=100_000)
    parser.add_argument("--requests", type=int, default=100)
    parser.add_argument("--data-dir", type=Path, help="keeps the proposals for the next run")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, Demo(options.data_dir or Path(scratch), "--empty") as demo:
        history.attach(demo.directory)
        (_, reviewer), (owner_id, owner), (_, admin) = (enter(demo, h) for h in ("reviewer-1", "reviewer-2", "admin-1"))
        last, rare_agent = fill(options.proposals, owner_id)
        print(f"| {options.proposals:,} open proposals | Rows | Median, ms | p95, ms |\n|---|--:|--:|--:|")
        for name, person, path in [
            ("Inbox", reviewer, "/"),
            ("Inbox of a reviewer who is barred from almost all", owner, "/"),
            ("Inbox of someone whose role none needs", admin, "/"),
            ("Search that matches all", reviewer, "/?q=example"),
            ("Search that matches the less urgent half", reviewer, "/?q=late"),
            ("Search that matches one in 1,000", reviewer, "/?q=v777"),
            ("Search that matches none", reviewer, "/?q=nobody"),
            ("Search that matches all, by the barred reviewer", owner, "/?q=example"),
            ("All open", reviewer, "/?show=open"),
            ("All open, of an agent with few", reviewer, f"/?show=open&agent={rare_agent}"),
            ("Review page", reviewer, last),
        ]:
            times = []
            for _ in range(10 + options.requests):
                began = time.perf_counter()
                page = person.page(path)
                times.append((time.perf_counter() - began) * 1000)
            rows, p95 = page.count('<li id="p-'), statistics.quantiles(times[10:], n=20)[-1]
            print(f"| {name} | {rows} | {statistics.median(times[10:]):.0f} | {p95:.0f} |", flush=True)


if __name__ == "__main__":
    main()
