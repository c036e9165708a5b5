"""Submits, revises and withdraws. Repeating a request never makes a second proposal."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from django.utils import timezone

from approvals.core import exceptions
from approvals.identity import authority, directory
from approvals.intake import drafts, queries, revisions
from approvals.intake.caps import Caps
from approvals.intake.models import Revision
from approvals.persona import runs
from approvals.policy import fact_sources, store
from approvals.policy.facts import FactLoader, PolicyInput
from approvals.proposals import access, expiry, totals
from approvals.proposals.models import Proposal
from approvals.proposals.transaction import ProposalTransaction
from approvals.review import authorize
from approvals.review.approval_state import ApprovalState
from audit import keys, sql
from audit.proof import canonical, kinds
from audit.proof.canonical import JSON
from audit.proof.statuses import Status


def revision_key(idempotency_key: str, *, actor: str) -> str:
    """Also a new proposal's id. Being derived, it is the same again after a database is restored."""
    return keys.stable_id("idempotency", actor, idempotency_key)[:32]


class SubmitRequest:
    """A submission or a revision. It is read when it is made, under no lock."""

    def __init__(
        self,
        body: Any,
        *,
        actor: str,
        idempotency_key: str,
        version: authority.Version,
        revises: str | None = None,
    ) -> None:
        self.actor, self.revises, self._body = actor, revises, body
        self.key = revision_key(idempotency_key, actor=actor)
        self.digest = keys.stable_id("request", revises, canonical.digest(canonical.dumps(body)))
        self.readings: dict[str, JSON] = {}
        self._read(version)

    def read_at(self, version: authority.Version) -> None:
        if version != self.version:
            if store.in_force(self.version).sources != store.in_force(version).sources:
                self.readings = {}
            self._read(version)

    def _read(self, version: authority.Version) -> None:
        self.version = version
        self.draft: drafts.Draft | exceptions.RequestError
        self.case: PolicyInput | None = None
        try:
            self.draft = draft = drafts.parse(
                self._body, directory.at(version).agent(self.actor), store.in_force(version)
            )
        except exceptions.RequestError as refusal:
            self.refuse(refusal)
            return
        if draft.action and not draft.informs:
            about = (self.revises or self.key, self.actor, draft.action, draft.parameters, draft.payment)
            self.case = PolicyInput(*about, bool(self.revises), self.readings, origins=draft.claims.get("sources", {}))

    def refuse(self, refusal: exceptions.RequestError) -> None:
        """It is held back, as a repeat of what once passed still gets its answer."""
        self.draft, self.case = refusal, None

    @property
    def needs_sources(self) -> bool:
        return bool((case := self.case) and store.in_force(self.version).sources_for(case.action))


def fetch_facts(requests: Sequence[SubmitRequest]) -> Sequence[SubmitRequest]:
    """Asks the policy's sources about several requests at once. Comes before `submit_all`, as it must hold no lock."""
    if not any(request.needs_sources for request in requests):
        return requests
    version = authority.version()
    policy, asked = store.in_force(version), {}
    caps = Caps(totals.Totals(), timezone.now())  # ahead of the real count, to spare the sources
    repeats = _earlier_revisions(requests)
    for request in requests:
        request.read_at(version)
        if request.needs_sources and (case := request.case) and request.key not in repeats:
            try:
                caps.admit(directory.at(version).agent(request.actor), opens=not request.revises)
                asked[request] = (case.action, case.parameters)
            except exceptions.TooManyRequests as refusal:
                request.refuse(refusal)
    for request, readings in zip(asked, fact_sources.fetch(policy, [*asked.values()]), strict=True):
        request.readings.update(readings)
    return requests


def _earlier_revisions(requests: Sequence[SubmitRequest]) -> dict[str, Revision]:
    return queries.revisions_by_key([request.key for request in requests])


class SubmitResult(NamedTuple):
    proposal: Proposal
    is_new: bool


def submit_all(requests: Sequence[SubmitRequest]) -> list[SubmitResult | exceptions.RequestError]:
    """One transaction, with a result for each request."""
    with ProposalTransaction() as tx:
        batch = _Batch(tx, requests)
        results = [batch.answer(request) for request in requests]
        authorize.advance(tx, batch.opened.values())
        return results


class _Batch:
    def __init__(self, tx: ProposalTransaction, requests: Sequence[SubmitRequest]) -> None:
        self.change, self.policy, self.caps = tx, store.in_force(tx.version), Caps(tx.totals, tx.now)
        self.opened: dict[str, ApprovalState] = {}
        for request in requests:
            request.read_at(tx.version)
        cases = [case for request in requests if (case := request.case)]
        agents = [agent for request in requests if (agent := tx.directory.agents.get(request.actor))]

        revised = [request.revises for request in requests if request.revises and access.is_id(request.revises)]
        self.proposals = tx.lock(revised) if revised else {}
        shared = {name for case in cases for name in case.locks(self.policy)}
        for request in requests:
            if isinstance(request.draft, drafts.Draft):
                shared.update(runs.lock_names(tx, request.draft.claims, actor=request.actor))
        sql.lock(*(request.key for request in requests), *shared.union(*map(Caps.locks, agents)))
        self.earlier = _earlier_revisions(requests)
        self.facts = FactLoader(tx, self.policy, cases)

    def answer(self, request: SubmitRequest) -> SubmitResult | exceptions.RequestError:
        draft, revised = request.draft, None
        try:
            if request.revises:
                revised = access.require_own(self.proposals.get(request.revises), actor=request.actor)
            earlier = self.earlier.get(request.key)
            if earlier and earlier.request == request.digest:
                return SubmitResult(self.proposals.get(earlier.proposal_id) or access.read(earlier.proposal_id), False)
            if isinstance(draft, exceptions.RequestError):
                raise draft
            if earlier:
                message = "You used this key for another request. Send that request again, or use a new key."
                raise exceptions.InvalidInput((("Idempotency-Key",), message), code="key_reused")
            if revised:
                expiry.require_unsent(revised, self.change.now, to_be="revised")
                if draft.informs:
                    raise exceptions.InvalidInput((("status",), 'The status of a revision is "proposal".'))
            if not draft.informs:
                runs.check_stop_conditions(self.change, draft.claims, actor=request.actor)
            self.caps.admit(self.change.directory.agent(request.actor), opens=not revised and not draft.informs)
        except exceptions.RequestError as refusal:
            refusal.subject = revised.id if revised else None
            return refusal
        return SubmitResult(self._file(request, draft, revised), True)

    def _file(self, request: SubmitRequest, draft: drafts.Draft, revised: Proposal | None) -> Proposal:
        if revised and revised.sampled and revised.status == Status.PROPOSAL:  # no one will see what was drawn
            self.change.totals.add(totals.unseen_samples_key(request.actor), "", totals.minute_of(self.change.now), 1)
        if revised:
            self.change.edit(revised, amount=None, allowance="")  # what is being replaced counts towards no total
        judgement, persona = None, runs.RunContext()
        if case := request.case:
            persona = runs.count_proposal(self.change, draft.claims, actor=request.actor)
            facts = self.facts.of(replace(case, persona=persona))
            verdict = self.policy.evaluate(case.action, case.parameters, facts)
            judgement = revisions.PolicyResult(self.policy.digest, facts, verdict, self.policy.target_of(case.action))
        id, owner = request.revises or request.key, self.change.directory.agent(request.actor).owner_id
        filed = revisions.NewRevision(id, request.actor, owner, draft, judgement, revised, persona)
        revision, opened = revisions.create_revision(self.change, filed, key=request.key, request=request.digest)

        self.earlier[request.key], self.proposals[id] = revision, revision.proposal
        self.facts.duplicates.add(revision.proposal)
        self.opened.pop(id, None)
        if opened:
            self.opened[id] = opened
        return revision.proposal


def withdraw(id: str, *, actor: str) -> Proposal:
    with ProposalTransaction() as tx:
        proposal = access.lock_own(tx, id, actor=actor)
        if proposal.status != Status.WITHDRAWN:
            expiry.require_unsent(proposal, tx.now, to_be="withdrawn")
            tx.move(proposal, kinds.WITHDRAWN, actor=actor)
        return proposal
