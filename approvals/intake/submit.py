"""Submits, revises and withdraws. Repeating a request never makes a second proposal."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from django.utils import timezone

from approvals.core import exceptions, problems
from approvals.identity import authority, directory, time_zone
from approvals.intake import drafts, queries, revisions
from approvals.intake.caps import Caps
from approvals.intake.models import Revision
from approvals.permissions import coverage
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

_MAX_PARSES = 10  # of one request, while the set-up keeps changing


def revision_key(idempotency_key: str, *, actor: str) -> str:
    """Also a new proposal's id. Being derived, it is the same again after a database is restored."""
    return keys.stable_id("idempotency", actor, idempotency_key)[:32]


class SubmitRequest:
    """A submission or a revision. It is parsed when it is made, under no lock."""

    def __init__(
        self,
        body: Any,
        *,
        actor: str,
        idempotency_key: str,
        version: authority.Version,
        revises: str | None = None,
        through_gateway: bool = False,
    ) -> None:
        self._through_gateway, self._repeats = through_gateway, ""
        self.actor, self.revises, self._body = actor, revises, body
        self.key = revision_key(idempotency_key, actor=actor)
        self.digest = keys.stable_id("request", revises, canonical.digest(canonical.dumps(body)))
        self.readings: dict[str, JSON] = {}
        self._parse(version)

    def refresh(self, version: authority.Version) -> None:
        """Parses it again if the agent or the policy may have changed since."""
        if version != self.version:
            if store.in_force(self.version).sources != store.in_force(version).sources:
                self.readings = {}
            self._parse(version)

    def _parse(self, version: authority.Version) -> None:
        self.version = version
        self.draft: drafts.Draft | exceptions.RequestError
        self.policy_input: PolicyInput | None = None
        try:
            self.draft = draft = drafts.parse(
                self._body,
                directory.at(version).agent(self.actor),
                store.in_force(version),
                time_zone.at(version),
                through_gateway=self._through_gateway,
            )
        except exceptions.RequestError as refusal:
            self.refuse(refusal)
            return
        if draft.action and not draft.is_information:
            self.policy_input = PolicyInput(
                id=self.revises or self.key,
                proposer=self.actor,
                action=draft.action,
                parameters=draft.parameters,
                payment=draft.payment,
                is_revision=bool(self.revises),
                readings=self.readings,
                origins=draft.claims.get("sources", {}),
                repeats=self._repeats,
            )

    def identify(self, id: str, *, repeats: str) -> None:
        """For a call through a gateway, whose id depends on the identical calls before it."""
        self.key, self._repeats = id, repeats
        if self.policy_input:
            self.policy_input = replace(self.policy_input, id=id, repeats=repeats)

    def refuse(self, refusal: exceptions.RequestError) -> None:
        """Keeps the error for later: if this repeats a request that was accepted, it gets that answer instead."""
        self.draft, self.policy_input = refusal, None

    @property
    def needs_sources(self) -> bool:
        return bool(self.policy_input and store.in_force(self.version).sources_for(self.policy_input.action))


def fetch_facts(requests: Sequence[SubmitRequest]) -> Sequence[SubmitRequest]:
    """Asks the policy's sources about several requests at once. Comes before `submit_all`, as it must hold no lock."""
    if not any(request.needs_sources for request in requests):
        return requests
    version = authority.version()
    policy, to_fetch = store.in_force(version), {}
    caps = Caps(totals.Totals(), timezone.now())  # ahead of the real count, to spare the sources
    repeats = _earlier_revisions(requests)
    for request in requests:
        request.refresh(version)
        if request.needs_sources and request.policy_input and request.key not in repeats:
            try:
                caps.admit(directory.at(version).agent(request.actor), opens=not request.revises)
                to_fetch[request] = (request.policy_input.action, request.policy_input.parameters)
            except exceptions.TooManyRequests as refusal:
                request.refuse(refusal)
    for request, readings in zip(to_fetch, fact_sources.fetch(policy, [*to_fetch.values()]), strict=True):
        request.readings.update(readings)
    return requests


def _earlier_revisions(requests: Sequence[SubmitRequest]) -> dict[str, Revision]:
    return queries.revisions_by_key([request.key for request in requests])


class SubmitResult(NamedTuple):
    proposal: Proposal
    is_new: bool


def submit_all(requests: Sequence[SubmitRequest]) -> list[SubmitResult | exceptions.RequestError]:
    """One transaction, with a result for each request."""
    for _ in range(_MAX_PARSES):
        with ProposalTransaction() as tx:
            if all(request.version == tx.version for request in requests):
                return submit_in(tx, requests)
        for request in requests:  # outside the lock, as parsing takes as long as the agent's input makes it
            request.refresh(tx.version)
    raise problems.busy()


def submit_in(
    tx: ProposalTransaction, requests: Sequence[SubmitRequest]
) -> list[SubmitResult | exceptions.RequestError]:
    batch = _Batch(tx, requests)
    results = [batch.submit(request) for request in requests]
    coverage.reserve(tx, batch.in_review.values())
    authorize.advance(tx, batch.in_review.values())
    return results


class _Batch:
    """Takes the locks and reads the facts for all the requests at once. Then `submit` takes them one by one."""

    def __init__(self, tx: ProposalTransaction, requests: Sequence[SubmitRequest]) -> None:
        self.tx, self.policy, self.caps = tx, store.in_force(tx.version), Caps(tx.totals, tx.now)
        self.in_review: dict[str, ApprovalState] = {}
        for request in requests:
            request.refresh(tx.version)
        policy_inputs = [request.policy_input for request in requests if request.policy_input]
        agents = [agent for request in requests if (agent := tx.directory.agents.get(request.actor))]

        revised = [request.revises for request in requests if request.revises and access.is_id(request.revises)]
        self.proposals = tx.lock(revised) if revised else {}
        locks = {request.key for request in requests}
        for policy_input in policy_inputs:
            locks.update(policy_input.locks(self.policy))
        for agent in agents:
            locks.update(Caps.locks(agent))
        for request in requests:
            if isinstance(request.draft, drafts.Draft):
                locks.update(runs.lock_names(tx, request.draft.claims, actor=request.actor))
        sql.lock(*locks)
        self.earlier = _earlier_revisions(requests)
        self.facts = FactLoader(tx, self.policy, policy_inputs)

    def submit(self, request: SubmitRequest) -> SubmitResult | exceptions.RequestError:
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
                expiry.require_unsent(revised, self.tx.now, to_be="revised")
                if draft.is_information:
                    raise exceptions.InvalidInput((("status",), 'The status of a revision is "proposal".'))
            if not draft.is_information:
                runs.check_stop_conditions(self.tx, draft.claims, actor=request.actor)
            self.caps.admit(self.tx.directory.agent(request.actor), opens=not revised and not draft.is_information)
        except exceptions.RequestError as refusal:
            refusal.subject = revised.id if revised else None
            return refusal
        return SubmitResult(self._create(request, draft, revised), True)

    def _create(self, request: SubmitRequest, draft: drafts.Draft, revised: Proposal | None) -> Proposal:
        if revised and revised.sampled and revised.status == Status.PROPOSAL:  # so no one will review that sample
            self.tx.totals.add(totals.unseen_samples_key(request.actor), "", totals.minute_of(self.tx.now), 1)
        if revised:
            self.tx.edit(revised, amount=None, allowance="")  # what is being replaced counts towards no total
        policy_result, persona = None, runs.RunContext()
        if policy_input := request.policy_input:
            persona = runs.count_proposal(self.tx, draft.claims, actor=request.actor)
            facts = self.facts.of(replace(policy_input, persona=persona))
            verdict = self.policy.evaluate(policy_input.action, policy_input.parameters, facts)
            target = self.policy.document_target(policy_input.action, policy_input.parameters, policy_input.id)
            policy_result = revisions.PolicyResult(self.policy.digest, facts, verdict, target)
        id, owner = request.revises or request.key, self.tx.directory.agent(request.actor).owner_id
        new_revision = revisions.NewRevision(id, request.actor, owner, draft, policy_result, revised, persona)
        revision, state = revisions.create_revision(self.tx, new_revision, key=request.key, request=request.digest)

        self.earlier[request.key], self.proposals[id] = revision, revision.proposal
        self.facts.duplicates.add(revision.proposal)
        self.in_review.pop(id, None)
        if state:
            self.in_review[id] = state
        return revision.proposal


def withdraw(id: str, *, actor: str) -> Proposal:
    with ProposalTransaction() as tx:
        proposal = access.lock_own(tx, id, actor=actor)
        if proposal.status != Status.WITHDRAWN:
            expiry.require_unsent(proposal, tx.now, to_be="withdrawn")
            tx.move(proposal, kinds.WITHDRAWN, actor=actor)
        return proposal
