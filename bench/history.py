"""Generates a year of history, through the console's own functions and with real signatures."""

import argparse
import multiprocessing
import os
import random
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from multiprocessing.synchronize import Event
from pathlib import Path

import django
import time_machine
from rich import progress

from approvals.demo import config, ownership
from approvals.demo.postgres import PrivatePostgres

SPAN = timedelta(days=360)


def attach(directory: Path) -> None:
    """Django, on the demo in this folder, whichever console the environment names."""
    if not ownership.is_demo_folder(directory):
        raise SystemExit(f"{directory} is not a demo's folder.")
    environment = config.environment_for(directory)
    os.environ.clear()
    os.environ.update(environment, DJANGO_SETTINGS_MODULE="approvals.site.settings")
    django.setup()


@contextmanager
def console(directory: Path) -> Iterator[None]:
    """The same, with a private PostgreSQL and nothing else running."""
    try:
        lock = config.take_folder(directory)
    except ownership.CannotStart as error:
        raise SystemExit(str(error)) from None
    postgres = PrivatePostgres(directory / "postgres", durable=False)
    config.write_settings(directory, port=8000, sandbox="", database_url=postgres.url)
    attach(directory)
    postgres.start()
    try:
        yield
    finally:
        postgres.stop()
        lock.close()


def _do_background_work(finished: Event) -> None:
    """What the worker does behind the cycle, on another core."""
    from approvals.feed import changes
    from approvals.oversight import indexing
    from audit import evidence

    while True:
        is_last = finished.is_set()
        evidence.current_checkpoint()
        changes.assign_all_positions()
        indexing.catch_up()
        if is_last:
            return
        time.sleep(0.5)


def generate(proposals: int, most_items: int) -> None:
    from django.core.management import call_command
    from django.db import connection

    from approvals.proposals.models import Proposal
    from audit import tree
    from bench.company import A_ROUND, Company

    call_command("migrate", verbosity=0)
    connection.close()
    forking = multiprocessing.get_context("fork")
    background = forking.Process(target=_do_background_work, args=(finished := forking.Event(),), daemon=True)
    background.start()
    start, rounds = datetime.now(UTC) - SPAN, proposals // A_ROUND
    with time_machine.travel(start) as clock:
        company = Company(random.Random(proposals), clock, most_items, SPAN / rounds)
        for round in progress.track(range(rounds), "Generating", get_time=time.perf_counter):
            clock.move_to(max(start + SPAN * round / rounds, datetime.now(UTC)))
            company.work(round)
    finished.set()
    background.join()
    if background.exitcode:
        raise SystemExit(background.exitcode)
    connection.cursor().execute("VACUUM ANALYZE")  # as autovacuum would have, over a year
    print(f"{Proposal.objects.count():,} proposals and {tree.size():,} entries")


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.history", description=__doc__)
    parser.add_argument("directory", type=Path, help="a new folder, which `countersign demo --data-dir` can open")
    parser.add_argument("--proposals", type=int, default=100_000, help="in multiples of 100; by default 100,000")
    parser.add_argument("--most-items", type=int, default=50, help="a statement covers from 1 to this many proposals")
    options = parser.parse_args()
    if options.proposals < 100 or options.proposals % 100:
        parser.error("--proposals takes a multiple of 100")
    if not 1 <= options.most_items <= 100:
        parser.error("--most-items takes 1 to 100")
    if any(options.directory.glob("*")):
        parser.error(f"{options.directory} is not empty. Name a new folder.")
    with console(options.directory.absolute()):
        generate(options.proposals, options.most_items)


if __name__ == "__main__":
    main()
