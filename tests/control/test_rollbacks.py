"""What a transaction changed and then rolled back does not stay in the process's memory."""

from contextlib import contextmanager

import pytest

from approvals.identity import authority, directory, people
from approvals.policy import budgets, store
from approvals.policy.models import Adoption
from approvals.proposals.models import Proposal
from approvals.proposals.transaction import ProposalTransaction
from audit import alarms
from audit.proof.kinds import CONSOLE
from tests.support.console import DEMO_POLICY


class Abandoned(Exception):
    pass


@pytest.fixture
def rolled_back(console):
    @contextmanager
    def transaction():
        with authority.AuthorityTransaction():
            pass  # a new version, of which nothing is in memory yet
        with pytest.raises(Abandoned), ProposalTransaction(changes_authority=True) as tx:  # noqa: PT012
            yield tx
            raise Abandoned

    return transaction


def test_a_role(console, agent, rolled_back):
    proposal = agent.propose()
    with rolled_back() as change:
        people.set_roles(change, console.treasurer.id, ["reviewer"], actor=CONSOLE)
        assert "reviewer" in change.directory.person(console.treasurer.id).roles

    assert list(directory.current().person(console.treasurer.id).roles) == ["treasurer"]
    assert console.treasurer.begin("approve", proposal).status_code == 403


def test_a_policy(console, rolled_back):
    console.adopt(committed := DEMO_POLICY + "# changed")
    first = Adoption.objects.get(number=1)
    with rolled_back() as change:
        Adoption.objects.create(number=3, policy=first.policy, adopted_at=change.now)
        assert store.in_force(change.version).source == DEMO_POLICY

    assert store.in_force(authority.version()).source == committed


def test_a_budget(console, agent, rolled_back):
    proposal = Proposal.objects.get(id=agent.propose()["id"])
    with rolled_back() as change:
        budgets.set_budget(change, actor=CONSOLE, holder=console.agent_id, currency="EUR", period="day", limit=1)
        assert len(budgets.covering(change.version, proposal)) == 2

    assert len(budgets.covering(authority.version(), proposal)) == 1


def test_the_seal_over_all_authority(console, rolled_back):
    with rolled_back() as change:
        people.set_roles(change, console.treasurer.id, ["reviewer"], actor=CONSOLE)
        authority.is_sealed.cache_clear()
        assert not authority.is_sealed(change.version)  # it is sealed again only at the commit
        alarms.take_pending()

    assert authority.is_sealed(authority.version())


def test_a_committed_version_is_read_once(console):
    assert directory.current() is directory.current()
