"""Checks authority again at the last moment, from the signed bytes, inside the transaction that acts on it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.conf import settings
from django.utils import timezone

from approvals.core import exceptions
from approvals.execution import journal
from approvals.identity import authority, directory
from approvals.policy import assessments, fact_sources, store, verdicts
from approvals.policy.facts import FactLoader, PolicyInput
from approvals.proposals import expiry
from approvals.proposals.models import Proposal
from approvals.proposals.transaction import NO_ALARM, ProposalTransaction
from approvals.review import approval_state, authorize
from approvals.review.approval_state import ApprovalState, Choice
from audit import checkpoints, sql
from audit.alarms import Tampered
from audit.content import Contents
from audit.proof import assertions, kinds, signatures
from audit.proof.canonical import JSON
from audit.proof.quorum import Requirement
from audit.proof.statuses import UNSENT

REVOKED_TOKEN = verdicts.check_result(
    "revoked-token",
    "No token of this agent has been revoked since it proposed this",
    verdicts.VIOLATED,
    "warn",
    "A token of this agent was revoked after an allowance covered this. Whoever had the token may have proposed it.",
)


@dataclass(frozen=True)
class RecheckFailure:
    cause: str
    kind: kinds.Kind | None  # what becomes of an unsent proposal; None: nothing, for now
    assessment: JSON | None = None  # a stricter one, to replace the one that was signed


FetchedFacts = Mapping[tuple[str, str], fact_sources.Readings]  # by policy and fingerprint


def queue_of(executor: str) -> tuple[Any, ...]:
    """The condition, with its parameters, for what an executor may be given now."""
    frozen = [freeze.agent for freeze in directory.current().freezes]
    condition = "status = 'authorized' AND executor = %s AND due_at <= %s AND proposer <> ALL(%s) AND NOT %s"
    return condition, executor, timezone.now(), frozen, "" in frozen


def fetch_facts(condition: str, *parameters: Any, limit: int) -> FetchedFacts:
    """Asks the policy's sources afresh about the proposals that a Recheck is about to get. Call it under no lock."""
    policy = store.in_force(authority.version())
    if not policy.sources:
        return {}
    tail = f"WHERE {condition} AND {NO_ALARM} ORDER BY due_at LIMIT {limit:d}"
    fingerprints = [p.fingerprint for p in sql.select(Proposal, tail, *parameters) if policy.sources_for(p.action)]
    contents = Contents()
    contents.fetch(fingerprints)
    documents = {digest: contents.json(digest, of=digest) for digest in contents.found}
    readings = fact_sources.fetch(policy, [(each["action"], each["parameters"]) for each in documents.values()])
    return {(policy.digest, digest): each for digest, each in zip(documents, readings, strict=True)}


def _ended(proposals: Collection[Proposal]) -> set[str]:
    """Those that the log knows to have moved on, should an old sealed copy of a row have been put back."""
    revisions = {proposal.id: proposal.revision for proposal in proposals if proposal.is_unsent}
    ended = set()
    for id, kind in sql.rows("SELECT subject, kind FROM audit_entry WHERE subject = ANY(%s)", list(revisions)):
        revisions[id] -= kind == kinds.REVISED.name
        if revisions[id] < 1 or ((status := kinds.KINDS[kind].status) and status not in UNSENT):
            ended.add(id)
    return ended


class Recheck:
    def __init__(self, tx: ProposalTransaction, proposals: Collection[Proposal], consulted: FetchedFacts) -> None:
        self._change, self._consulted = tx, consulted
        self._is_sound = authority.is_intact(tx.version) and not checkpoints.is_behind() and not journal.is_ahead()
        self._ended = _ended(proposals)
        self._policy = store.in_force(tx.version)
        self._statements: dict[str, JSON] = {}
        self._cases: dict[str, PolicyInput] = {}
        self.objections: dict[str, RecheckFailure] = {}

        tx.contents.fetch(digest for p in proposals for digest in (p.fingerprint, p.assessment))
        readable = [proposal for proposal in proposals if self._read(proposal)]
        self._standings = approval_state.load(readable, tx.directory, tx.contents)
        tx.contents.fetch(d.signature for each in self._standings.values() for d in each.decisions)
        self._facts = FactLoader(tx, self._policy, self._cases.values())
        for proposal in readable:
            try:
                if objection := self._object_to(self._standings[proposal.id]):
                    self.objections[proposal.id] = objection
            except Tampered as alarm:
                self.objections[proposal.id] = RecheckFailure(f"An alarm was raised: {alarm}.", None)

    def apply_failures(self) -> None:
        """Sends each unsent proposal that was objected to where its objection says."""
        change = self._change
        reopened = []
        for id, objection in self.objections.items():
            if not objection.kind:
                continue
            each = self._standings[id]
            proposal = each.proposal
            if objection.assessment:
                each.requirement = Requirement.from_json(objection.assessment["requirement"])
                assessments.replace(change, proposal, objection.assessment, cause=objection.cause)
            if objection.kind in (kinds.DENIED, kinds.REOPENED):
                actor = kinds.POLICY if objection.kind == kinds.DENIED else kinds.CONSOLE
                change.move(proposal, objection.kind, actor=actor, cause=objection.cause)
            elif objection.kind == kinds.EXPIRED:
                change.move(proposal, kinds.EXPIRED, actor=kinds.CONSOLE)
            if proposal.is_unsent:
                reopened.append(each)
        authorize.advance(change, reopened)

    def _read(self, proposal: Proposal) -> bool:
        try:
            document = self._change.contents.json(proposal.fingerprint, of=proposal.id)
            assessment = self._change.contents.json(proposal.assessment, of=proposal.id)
            named = (document["console"], document["proposal"], assessment["fingerprint"])
            if named != (settings.LOG_ORIGIN, proposal.id, proposal.fingerprint):
                raise Tampered(proposal.id, "the document or assessment belongs to another proposal")
        except Tampered as alarm:
            self.objections[proposal.id] = RecheckFailure(f"An alarm was raised: {alarm}.", None)
            return False
        if action := self._policy.actions.get(document["action"]):
            parameters = document["parameters"]
            readings = self._consulted.get((self._policy.digest, proposal.fingerprint), {})
            self._cases[proposal.id] = PolicyInput(
                proposal.id,
                proposal.proposer,
                action.name,
                parameters,
                action.payment(parameters),
                proposal.revision > 1,
                readings,
                assessment["facts"],
            )
        return True

    def _object_to(self, each: ApprovalState) -> RecheckFailure | None:
        proposal, now = each.proposal, self._change.now
        if expiry.is_overdue(proposal, now):
            return RecheckFailure("It expired.", kinds.EXPIRED)
        if not self._is_sound:
            return RecheckFailure("The database is not as the console left it, so nothing is carried out.", None)
        if proposal.id in self._ended:
            raise Tampered(proposal.id, "a proposal that had been revised, sent or ended was about to be carried out")
        self._verify_signatures(each)
        if not proposal.changes_console and (objection := self._ask_policy(proposal, now)):
            return objection
        return RecheckFailure(authorize.SIGNATURE_LAPSED, kinds.REOPENED) if each.missing else None

    def _verify_signatures(self, each: ApprovalState) -> None:
        proposal = each.proposal
        if any(decision.choice == Choice.REJECT for decision in each.decisions):
            raise Tampered(proposal.id, "a rejected proposal was about to be carried out")
        item = {
            "proposal": proposal.id,
            "fingerprint": proposal.fingerprint,
            "assessment": proposal.assessment,
        }
        for approval in each.approvals:
            if approval.signature not in self._statements:
                signature = self._change.contents.json(approval.signature, of=proposal.id)
                key = each.directory.people[approval.person].passkeys[approval.passkey].public_key
                try:
                    statement = signatures.verify(signature, person=approval.person, public_key=key)
                except assertions.InvalidCredential:
                    raise Tampered(proposal.id, "a stored signature does not verify") from None
                self._statements[approval.signature] = statement
            statement = self._statements[approval.signature]
            if statement["decision"] != Choice.APPROVE or item not in statement["items"]:
                raise Tampered(proposal.id, "a stored signature is not an approval of this proposal")

    def _ask_policy(self, proposal: Proposal, now: datetime) -> RecheckFailure | None:
        contents, case = self._change.contents, self._cases.get(proposal.id)
        agent = self._change.directory.agents.get(proposal.proposer)
        if not case or not agent or case.action not in agent.actions:
            return RecheckFailure(f"The action {proposal.action} is no longer granted to this agent.", kinds.DENIED)
        if self._policy.target_of(case.action) != contents.json(proposal.fingerprint, of=proposal.id)["target"]:
            cause = "This action now has another executor or account than the one that was signed. Propose it again."
            return RecheckFailure(cause, kinds.DENIED)

        if self._change.directory.freeze_on(proposal.proposer):
            return RecheckFailure("Dispatch is frozen. Try again when people have lifted the freeze.", None)
        if now < proposal.due_at:
            return RecheckFailure(f"Its execution date is {proposal.due_at.date()}. Try again then.", None)
        if self._policy.sources_for(case.action) and not case.readings:
            return RecheckFailure("Its facts have yet to be fetched. Try again.", None)
        try:
            self._policy.actions[case.action].normalise(case.parameters)
        except exceptions.InvalidInput as refusal:
            return RecheckFailure(f"The action's schema no longer allows it. {refusal.detail}", kinds.DENIED)

        facts = self._facts.of(case)
        verdict = self._policy.evaluate(case.action, case.parameters, facts)
        if verdict.expires_in and proposal.revised_at + verdict.expires_in <= now:
            return RecheckFailure("It expired.", kinds.EXPIRED)
        signed = contents.json(proposal.assessment, of=proposal.id)
        by_policy_alone = not self._standings[proposal.id].requirement.quorums
        if by_policy_alone and self._change.directory.has_revoked_token(proposal.proposer, proposal.revised_at):
            verdict = verdict.with_warning(REVOKED_TOKEN)
        if not assessments.is_stricter(verdict, facts, than=signed):
            return None
        stricter = assessments.build(proposal.fingerprint, self._policy.digest, facts, verdict, now)
        if verdict.denial:
            return RecheckFailure(verdict.denial, kinds.DENIED, stricter)
        return RecheckFailure(
            "The policy or the facts became stricter after it was signed.", kinds.REASSESSED, stricter
        )
