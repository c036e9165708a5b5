from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import DatabaseError, connection

from approvals.identity import authority
from approvals.proposals.transaction import ProposalTransaction
from audit import sql

WAITING = "SELECT FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"


def version_held():
    try:
        with ProposalTransaction() as tx:
            return tx.version
    finally:
        connection.close()


@pytest.mark.usefixtures("console")
def test_a_change_sees_the_amendment_it_waited_for_whatever_the_databases_default(maintenance):
    maintenance.execute("ALTER DATABASE countersign SET default_transaction_isolation = 'repeatable read'")
    with ThreadPoolExecutor(1) as other:
        with authority.AuthorityTransaction():
            held = other.submit(version_held)
            while not held.done() and not sql.rows(WAITING):
                pass
        assert held.result() == authority.version()


@pytest.mark.usefixtures("console")
def test_a_process_that_hangs_loses_its_locks_and_its_change(monkeypatch):
    monkeypatch.setattr(authority, "IDLE_TRANSACTION_TIMEOUT", "500ms")
    before, seen = authority.version(), []
    with ThreadPoolExecutor(1) as other, pytest.raises(DatabaseError), authority.AuthorityTransaction():
        seen.append(other.submit(version_held).result(timeout=20))
    assert seen == [before] == [authority.version()]
