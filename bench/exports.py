"""Times the exports and the verifier on generated history: python -m bench.exports DIR PART."""

import argparse
import resource
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from bench import history


def officer():
    from approvals.identity.authority import AuthorityTransaction
    from approvals.site import bootstrap
    from tests.support.clients import Person, ok
    from tests.support.console import client

    with AuthorityTransaction() as tx:
        link = bootstrap.add_founder(tx, "Benchmark", ["compliance"]).link
    ok((person := Person(client())).register(link))
    return person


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
    parts = {part.__name__: part for part in (export, verify, tables)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="as filled by bench.history")
    parser.add_argument("part", choices=parts)
    options = parser.parse_args()
    with history.console(options.directory.absolute()):
        parts[options.part](options.directory.absolute())


if __name__ == "__main__":
    main()
