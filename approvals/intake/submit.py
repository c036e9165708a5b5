"""Submits, revises and withdraws. Repeating a request never makes a second proposal."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from approvals import refusals
from approvals.identity.models import Agent
from approvals.intake import drafts, filing
from approvals.intake.models import Revision
from approvals.policy import store
from approvals.policy.facts import Facts
from approvals.policy.rules import Policy
from approvals.proposals import access, expiry
from approvals.proposals.change import Change
from approvals.proposals.models import Proposal
from approvals.review import authorize
from approvals.review.standing import Standing
from audit import keys, sql
from audit.proof import canonical, kinds
from audit.proof.statuses import Status


@dataclass
class Request:
    actor: Agent
    idempotency_key: str
    body: Any
    revises: str | None = None

    @cached_property
    def key(self) -> str:
        """Also a new proposal's id. Being derived, it is the same again after a database is restored."""
        return keys.mac("idempotency", self.actor.id, self.idempotency_key)[:32]

    @cached_property
    def digest(self) -> str:
        return keys.mac("request", self.revises, canonical.digest(canonical.dumps(self.body)))


class Receipt(NamedTuple):
    proposal: Proposal
    is_new: bool


def submit_all(requests: Sequence[Request]) -> list[Receipt | refusals.Refusal]:
    """One transaction, with a result for each request."""
    with Change() as change:
        batch = _Batch(change, store.in_force(change.version), requests)
        results = [batch.answer(number) for number in range(len(requests))]
        authorize.advance(change, batch.opened.values())
        return results


class _Batch:
    def __init__(self, change: Change, policy: Policy, requests: Sequence[Request]) -> None:
        self.change, self.policy, self.requests = change, policy, requests
        self.opened: dict[str, Standing] = {}
        self.drafts = [self._read(request) for request in requests]
        cases = [draft.case for draft in self.drafts if isinstance(draft, drafts.Draft) and draft.case]

        revised = [request.revises for request in requests if request.revises and access.is_id(request.revises)]
        self.proposals = change.lock(revised) if revised else {}
        request_keys = [request.key for request in requests]
        sql.lock(*request_keys, *{key for case in cases for key in case.total_keys(policy).values()})
        self.earlier = {row.key: row for row in sql.select(Revision, "WHERE key = ANY(%s)", request_keys)}
        self.facts = Facts(change, policy, cases)

    def answer(self, number: int) -> Receipt | refusals.Refusal:
        request, draft = self.requests[number], self.drafts[number]
        revised = None
        try:
            if request.revises:
                revised = access.own(self.proposals.get(request.revises), actor=request.actor.id)
            earlier = self.earlier.get(request.key)
            if earlier and earlier.request == request.digest:
                return Receipt(self.proposals.get(earlier.proposal_id) or access.read(earlier.proposal_id), False)
            if isinstance(draft, refusals.Refusal):
                raise draft
            if earlier:
                message = "You used this key for another request. Send that request again, or use a new key."
                raise refusals.Invalid((("Idempotency-Key",), message), code="key_reused")
            if revised:
                expiry.require_unsent(revised, self.change.now, to_be="revised")
                if not draft.case:
                    raise refusals.Invalid((("status",), 'The status of a revision is "proposal".'))
        except refusals.Refusal as refusal:
            refusal.subject = revised.id if revised else None
            return refusal
        return Receipt(self._file(request, draft, revised), True)

    def _read(self, request: Request) -> drafts.Draft | refusals.Refusal:
        try:
            agent = self.change.roster.agents.get(request.actor.id)
            if not agent:
                raise refusals.Unauthenticated("unknown_token", "This console no longer knows your agent.")
            return drafts.read(request.body, agent, self.policy)
        except refusals.Refusal as refusal:
            return refusal

    def _file(self, request: Request, draft: drafts.Draft, revised: Proposal | None) -> Proposal:
        id, agent = request.revises or request.key, self.change.roster.agents[request.actor.id]
        proposal, opened = filing.file(self.change, self.policy, self.facts, draft, actor=agent, id=id, revises=revised)
        self.proposals[id] = proposal
        self.opened.pop(id, None)
        if opened:
            self.opened[id] = opened
        self.earlier[request.key] = Revision(
            key=request.key,
            request=request.digest,
            proposal_id=id,
            number=proposal.revision,
            fingerprint=proposal.fingerprint,
            summary=proposal.summary,
        )
        self.change.add(self.earlier[request.key])
        return proposal


def withdraw(id: str, *, actor: str) -> Proposal:
    with Change() as change:
        proposal = access.lock_own(change, id, actor=actor)
        if proposal.status != Status.WITHDRAWN:
            expiry.require_unsent(proposal, change.now, to_be="withdrawn")
            change.move(proposal, kinds.WITHDRAWN, actor=actor)
        return proposal
