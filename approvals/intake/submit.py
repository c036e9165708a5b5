"""Submits, revises and withdraws. Repeating a request never makes a second proposal."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from django.utils import timezone

from approvals import refusals
from approvals.identity import authority, roster
from approvals.intake import drafts, filing
from approvals.intake.caps import Caps
from approvals.intake.models import Revision
from approvals.persona import runs
from approvals.policy import sources, store
from approvals.policy.facts import Case, Facts
from approvals.proposals import access, expiry, totals
from approvals.proposals.change import Change
from approvals.proposals.models import Proposal
from approvals.review import authorize
from approvals.review.standing import Standing
from audit import keys, sql
from audit.proof import canonical, kinds
from audit.proof.canonical import JSON
from audit.proof.statuses import Status


def key_of(idempotency_key: str, *, actor: str) -> str:
    """Also a new proposal's id. Being derived, it is the same again after a database is restored."""
    return keys.name("idempotency", actor, idempotency_key)[:32]


class Request:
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
        self.key = key_of(idempotency_key, actor=actor)
        self.digest = keys.name("request", revises, canonical.digest(canonical.dumps(body)))
        self.readings: dict[str, JSON] = {}
        self._read(version)

    def read_at(self, version: authority.Version) -> None:
        if version != self.version:
            if store.in_force(self.version).sources != store.in_force(version).sources:
                self.readings = {}
            self._read(version)

    def _read(self, version: authority.Version) -> None:
        self.version = version
        self.draft: drafts.Draft | refusals.Refusal
        self.case: Case | None = None
        try:
            self.draft = draft = drafts.read(self._body, roster.at(version).agent(self.actor), store.in_force(version))
        except refusals.Refusal as refusal:
            self.refuse(refusal)
            return
        if draft.action and not draft.informs:
            about = (self.revises or self.key, self.actor, draft.action, draft.parameters, draft.gist)
            self.case = Case(*about, bool(self.revises), self.readings, origins=draft.claims.get("sources", {}))

    def refuse(self, refusal: refusals.Refusal) -> None:
        """It is held back, as a repeat of what once passed still gets its answer."""
        self.draft, self.case = refusal, None

    @property
    def needs_sources(self) -> bool:
        return bool((case := self.case) and store.in_force(self.version).sources_for(case.action))


def consult(requests: Sequence[Request]) -> Sequence[Request]:
    """Asks the policy's sources about several requests at once. Comes before `submit_all`, as it must hold no lock."""
    if not any(request.needs_sources for request in requests):
        return requests
    version = authority.version()
    policy, asked = store.in_force(version), {}
    caps = Caps(totals.Totals(), timezone.now())  # ahead of the real count, to spare the sources
    repeats = _filed_before(requests)
    for request in requests:
        request.read_at(version)
        if request.needs_sources and (case := request.case) and request.key not in repeats:
            try:
                caps.admit(roster.at(version).agent(request.actor), opens=not request.revises)
                asked[request] = (case.action, case.parameters)
            except refusals.TooMany as refusal:
                request.refuse(refusal)
    for request, readings in zip(asked, sources.consult(policy, [*asked.values()]), strict=True):
        request.readings.update(readings)
    return requests


def _filed_before(requests: Sequence[Request]) -> dict[str, Revision]:
    return {row.key: row for row in sql.select(Revision, "WHERE key = ANY(%s)", [each.key for each in requests])}


class Receipt(NamedTuple):
    proposal: Proposal
    is_new: bool


def submit_all(requests: Sequence[Request]) -> list[Receipt | refusals.Refusal]:
    """One transaction, with a result for each request."""
    with Change() as change:
        batch = _Batch(change, requests)
        results = [batch.answer(request) for request in requests]
        authorize.advance(change, batch.opened.values())
        return results


class _Batch:
    def __init__(self, change: Change, requests: Sequence[Request]) -> None:
        self.change, self.policy, self.caps = change, store.in_force(change.version), Caps(change.totals, change.now)
        self.opened: dict[str, Standing] = {}
        for request in requests:
            request.read_at(change.version)
        cases = [case for request in requests if (case := request.case)]
        agents = [agent for request in requests if (agent := change.roster.agents.get(request.actor))]

        revised = [request.revises for request in requests if request.revises and access.is_id(request.revises)]
        self.proposals = change.lock(revised) if revised else {}
        shared = {name for case in cases for name in case.locks(self.policy)}
        for request in requests:
            if isinstance(request.draft, drafts.Draft):
                shared.update(runs.locks(change, request.draft.claims, actor=request.actor))
        sql.lock(*(request.key for request in requests), *shared.union(*map(Caps.locks, agents)))
        self.earlier = _filed_before(requests)
        self.facts = Facts(change, self.policy, cases)

    def answer(self, request: Request) -> Receipt | refusals.Refusal:
        draft, revised = request.draft, None
        try:
            if request.revises:
                revised = access.own(self.proposals.get(request.revises), actor=request.actor)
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
                if draft.informs:
                    raise refusals.Invalid((("status",), 'The status of a revision is "proposal".'))
            if not draft.informs:
                runs.check(self.change, draft.claims, actor=request.actor)
            self.caps.admit(self.change.roster.agent(request.actor), opens=not revised and not draft.informs)
        except refusals.Refusal as refusal:
            refusal.subject = revised.id if revised else None
            return refusal
        return Receipt(self._file(request, draft, revised), True)

    def _file(self, request: Request, draft: drafts.Draft, revised: Proposal | None) -> Proposal:
        if revised and revised.sampled and revised.status == Status.PROPOSAL:  # no one will see what was drawn
            self.change.totals.add(totals.unseen_samples_of(request.actor), "", totals.minute_of(self.change.now), 1)
        if revised:
            self.change.edit(revised, amount=None, allowance="")  # what is being replaced counts towards no total
        judgement, persona = None, runs.Persona()
        if case := request.case:
            persona = runs.admit(self.change, draft.claims, actor=request.actor)
            facts = self.facts.of(replace(case, persona=persona))
            verdict = self.policy.evaluate(case.action, case.parameters, facts, case.gist)
            judgement = filing.Judgement(self.policy.digest, facts, verdict, self.policy.target_of(case.action))
        id, owner = request.revises or request.key, self.change.roster.agent(request.actor).owner_id
        filed = filing.Filing(id, request.actor, owner, draft, judgement, revised, persona)
        revision, opened = filing.file(self.change, filed, key=request.key, request=request.digest)

        self.earlier[request.key], self.proposals[id] = revision, revision.proposal
        self.facts.twins.add(revision.proposal)
        self.opened.pop(id, None)
        if opened:
            self.opened[id] = opened
        return revision.proposal


def withdraw(id: str, *, actor: str) -> Proposal:
    with Change() as change:
        proposal = access.lock_own(change, id, actor=actor)
        if proposal.status != Status.WITHDRAWN:
            expiry.require_unsent(proposal, change.now, to_be="withdrawn")
            change.move(proposal, kinds.WITHDRAWN, actor=actor)
        return proposal
