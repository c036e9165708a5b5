"""Puts a signed permission in force, in the transaction that records its request as succeeded."""

from collections.abc import Collection
from datetime import timedelta
from functools import partial

from approvals.execution.recheck import FetchedFacts, Recheck, fetch_facts
from approvals.identity import directory
from approvals.permissions import queries
from approvals.permissions.models import Permission
from approvals.proposals import set_aside
from approvals.proposals.models import Proposal, Queue
from approvals.proposals.transaction import ProposalTransaction
from audit.proof import canonical, kinds


def activate(tx: ProposalTransaction, authorized: Collection[Proposal], fetched_facts: FetchedFacts) -> None:
    """`tx` changes authority. One that is held back, as by a freeze, stays authorized for the worker to try again."""
    tx.flush()  # the recheck reads their signatures from the database
    recheck = Recheck(tx, authorized, fetched_facts)
    recheck.apply_failures()
    for request in authorized:
        if request.id not in recheck.failures:
            _activate(tx, request)


def activate_authorized() -> None:
    """The worker's part: those that a freeze held back, or whose rules read a fact source."""
    for request in queries.authorized_requests():
        if directory.current().freeze_on(request.proposer):
            continue
        take = partial(queries.lock_authorized_request, id=request.id)
        handle = partial(activate, fetched_facts=fetch_facts(partial(list, [request])))
        set_aside.run_batch(Queue.APPLY, take, handle, changes_authority=True)


def _activate(tx: ProposalTransaction, request: Proposal) -> None:
    terms, now = tx.contents.json(request.fingerprint, of=request.id)["parameters"], tx.now
    ends_at = now + timedelta(seconds=terms["seconds"])
    Permission.objects.create(id=request.id, agent=request.proposer, starts_at=now, ends_at=ends_at)
    detail = f"The permission lasts until {canonical.timestamp(ends_at)}, unless it is used up or revoked."
    tx.move(request, kinds.APPLYING, actor=kinds.CONSOLE, fingerprint=request.fingerprint)
    tx.move(request, kinds.SUCCEEDED, actor=kinds.CONSOLE, fields={"cause": detail}, detail=detail, reference="")
