"""The short versions of the fault run and of the restore drill, on the real processes."""

import re
import subprocess

import pytest

from approvals.demo.programs import postgres_bin
from bench.faults import fault_run
from tests.conftest import POSTGRES
from tests.support.clients import transfer
from tests.support.demo import Demo, eventually

SHOWN = {"id": "proposal", "fingerprint": "fingerprint", "assessment": "assessment"}


@pytest.mark.parametrize(("executor", "deduplicates"), [("rest", True), ("http", False)])
def test_kills_and_a_misbehaving_bank_cost_no_money(executor, deduplicates):
    faults, statuses, harm = fault_run(
        300, seed=1, executor=executor, deduplicates=deduplicates, seconds=9, between_kills=1.2
    )
    assert not any(faults.values()), faults
    assert {"succeeded", "failed", "indeterminate", "unfunded"} <= statuses.keys()
    assert {"worker killed", "serve killed", "postgres killed"} <= harm.keys()


def test_the_restore_drill(tmp_path, maintenance):
    url, dump = POSTGRES.url.replace("/countersign?", "/drill?"), tmp_path / "backup"
    maintenance.execute("CREATE DATABASE drill")
    with Demo(tmp_path / "console", "--empty", "--no-deduplication", environment={"DATABASE_URL": url}) as demo:
        reviewer, first, second = map(demo.person, ("reviewer-1", "admin-1", "admin-2"))
        paid = demo.agent.propose(transfer("1"))
        subprocess.run([postgres_bin() / "pg_dump", "-Fc", "-f", dump, url], check=True)
        reviewer.approve(paid)
        assert demo.agent.outcome(paid)["status"] == "succeeded"

        demo.__exit__()
        maintenance.execute("DROP DATABASE drill WITH (FORCE)")
        maintenance.execute("CREATE DATABASE drill")
        subprocess.run([postgres_bin() / "pg_restore", "-d", url, dump], check=True)
        demo.start()

        eventually(lambda: "has been checked" in first.page("/execution"))
        fresh = demo.agent.propose(transfer("2"))
        reviewer.approve(demo.agent.read(paid), fresh)
        assert demo.agent.outcome(fresh, 2)["status"] == "authorized"

        freeze = re.search(r'value="(freeze-\w+)"', first.page("/freeze"))[1]
        lifting = second.page(first.ask("lift_freeze", freeze=freeze).headers["HX-Redirect"])
        second.approve({key: re.search(f'data-{name}="(.*?)"', lifting)[1] for key, name in SHOWN.items()})
        for proposal in (paid, fresh):
            eventually(lambda proposal=proposal: demo.agent.status(proposal) == "succeeded")
        assert sorted(payment["amount"] for payment in demo.payments()) == ["1.00", "2.00"]
