"""Checks authority again at the last moment, from the signed bytes, inside the transaction that acts on it."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime

from django.conf import settings

from approvals.actions import dialog
from approvals.core import exceptions
from approvals.execution import journal, new_payments, queries
from approvals.identity import authority, time_zone
from approvals.permissions import coverage
from approvals.policy import assessments, current, fact_sources, store, verdicts
from approvals.policy.facts import FactLoader, PolicyInput
from approvals.proposals import expiry
from approvals.proposals.models import Proposal
from approvals.proposals.transaction import ProposalTransaction
from approvals.review import approval_state, authorize, reservations
from approvals.review.approval_state import ApprovalState, Choice
from audit import checkpoints
from audit.alarms import Tampered
from audit.content import Contents
from audit.proof import assertions, kinds, payment_dialog, signatures
from audit.proof.canonical import JSON
from audit.proof.quorum import Requirement
from audit.proof.statuses import UNSENT

REVOKED_TOKEN = verdicts.check_result(
    "revoked-token",
    "No token of this agent has been revoked since it proposed this",
    verdicts.VIOLATED,
    "warn",
    "No person saw this, and a token of its agent has been revoked since. Whoever had the token may have proposed it.",
)

FetchedFacts = Mapping[tuple[str, str], fact_sources.Readings]  # by policy digest and fingerprint


@dataclass(frozen=True)
class RecheckFailure:
    cause: str
    kind: kinds.Kind | None = None  # the log entry that an unsent proposal moves by; None: it waits as it is
    assessment: JSON | None = None  # a stricter one, to replace the one that was signed


_BECAME_PAYMENT = RecheckFailure(new_payments.CAUSE, kinds.REASSESSED)


def fetch_facts(read_proposals: Callable[[], list[Proposal]]) -> FetchedFacts:
    """Asks the policy's fact sources about proposals that are about to be rechecked. Call it before taking any lock.

    Most policies have no sources, and then the proposals are not even read.
    """
    policy = store.in_force(authority.version())
    if not policy.sources:
        return {}
    contents = Contents()
    contents.fetch(proposal.fingerprint for proposal in read_proposals() if policy.sources_for(proposal.action))
    documents = {digest: contents.json(digest, of=digest) for digest in contents.found}
    readings = fact_sources.fetch(policy, [(each["action"], each["parameters"]) for each in documents.values()])
    return {(policy.digest, digest): each for digest, each in zip(documents, readings, strict=True)}


def _behind_the_log(proposals: Collection[Proposal]) -> set[str]:
    """Unsent proposals that the log shows as revised, sent or ended. Someone has put back an old copy of the row."""
    revisions_left = {proposal.id: proposal.revision for proposal in proposals if proposal.is_unsent}
    behind = set()
    for id, kind in queries.logged_kinds(revisions_left):
        if kind == kinds.REVISED.name:
            revisions_left[id] -= 1
        status = kinds.KINDS[kind].status
        if revisions_left[id] < 1 or (status and status not in UNSENT):
            behind.add(id)
    return behind


class Recheck:
    """Checks locked proposals, and leaves in `failures` why any of them may not be carried out now."""

    def __init__(self, tx: ProposalTransaction, proposals: Collection[Proposal], fetched_facts: FetchedFacts) -> None:
        self._tx, self._fetched_facts = tx, fetched_facts
        self._database_is_intact = (
            authority.is_intact(tx.version) and not checkpoints.is_behind() and not journal.is_ahead()
        )
        self._behind_the_log = _behind_the_log(proposals)
        self._policy = store.in_force(tx.version)
        self._statements: dict[str, JSON] = {}
        self._inputs: dict[str, PolicyInput] = {}
        self._checks: dict[str, list[JSON]] = {}  # as policy has them now
        self.failures: dict[str, RecheckFailure] = {}

        tx.contents.fetch(digest for p in proposals for digest in (p.fingerprint, p.assessment))
        for proposal in proposals:
            with self._failing_on_alarm(proposal):
                self._read_signed_content(proposal)
        readable = [proposal for proposal in proposals if proposal.id not in self.failures]
        self._states = approval_state.load(readable, tx.directory, tx.contents)
        tx.contents.fetch(decision.signature for state in self._states.values() for decision in state.decisions)
        self._facts = FactLoader(tx, self._policy, self._inputs.values())
        for proposal in readable:
            with self._failing_on_alarm(proposal):
                if failure := self._check(self._states[proposal.id]):
                    self.failures[proposal.id] = failure
        passed = [self._states[each.id] for each in readable if each.id not in self.failures]
        for id, cause in coverage.lapsed(tx, passed, self._checks).items():
            self.failures[id] = RecheckFailure(cause, kinds.REOPENED)
        for proposal in reservations.renew(tx, [each for each in readable if each.id not in self.failures]):
            self.failures[proposal.id] = RecheckFailure(reservations.NO_LONGER_COVERED, kinds.REOPENED)

    def apply_failures(self) -> None:
        """Denies, expires or returns to review each unsent proposal, as its failure says."""
        tx, back_in_review = self._tx, []
        for id, failure in self.failures.items():
            if not failure.kind or failure is _BECAME_PAYMENT:
                continue
            state = self._states[id]
            proposal = state.proposal
            if failure.assessment:
                state.requirement = Requirement.from_json(failure.assessment["requirement"])
                assessments.replace(tx, proposal, failure.assessment, cause=failure.cause)
            if failure.kind == kinds.DENIED:
                tx.move(proposal, kinds.DENIED, actor=kinds.POLICY, cause=failure.cause)
            elif failure.kind == kinds.REOPENED:
                tx.move(proposal, kinds.REOPENED, actor=kinds.CONSOLE, cause=failure.cause)
            elif failure.kind == kinds.EXPIRED:
                tx.move(proposal, kinds.EXPIRED, actor=kinds.CONSOLE)
            if proposal.is_unsent:
                back_in_review.append(state)
        became_payments = [id for id, failure in self.failures.items() if failure is _BECAME_PAYMENT]
        new_payments.reassess(tx, [self._states[id].proposal for id in became_payments])
        authorize.advance(tx, back_in_review)

    @contextmanager
    def _failing_on_alarm(self, proposal: Proposal) -> Iterator[None]:
        try:
            yield
        except Tampered as alarm:
            self.failures[proposal.id] = RecheckFailure(f"An alarm was raised: {alarm}.")

    def _read_signed_content(self, proposal: Proposal) -> None:
        document = self._tx.contents.json(proposal.fingerprint, of=proposal.id)
        assessment = self._tx.contents.json(proposal.assessment, of=proposal.id)
        named = (document["console"], document["proposal"], assessment["fingerprint"])
        if named != (settings.LOG_ORIGIN, proposal.id, proposal.fingerprint):
            raise Tampered(proposal.id, "the document or assessment belongs to another proposal")
        if document["action"] in self._policy.actions:
            readings = self._fetched_facts.get((self._policy.digest, proposal.fingerprint), {})
            with suppress(exceptions.InvalidInput):  # it is no valid payment now, and `_check_policy` denies it
                self._inputs[proposal.id] = current.policy_input(
                    self._policy, proposal, document, assessment["facts"], readings
                )

    def _check(self, state: ApprovalState) -> RecheckFailure | None:
        proposal, now = state.proposal, self._tx.now
        if expiry.is_overdue(proposal, now):
            return RecheckFailure("It expired.", kinds.EXPIRED)
        if not self._database_is_intact:
            return RecheckFailure("The database is not as the console left it, so nothing is carried out.")
        if proposal.id in self._behind_the_log:
            raise Tampered(proposal.id, "a proposal that had been revised, sent or ended was about to be carried out")
        self._verify_signatures(state)
        if not proposal.changes_console and (failure := self._check_policy(proposal, now)):
            return failure
        if proposal.permission:
            return self._verify_permission(proposal)
        return RecheckFailure(authorize.SIGNATURE_LAPSED, kinds.REOPENED) if state.missing else None

    def _verify_permission(self, proposal: Proposal) -> RecheckFailure | None:
        """Its signatures. Whether it still covers the proposal is asked afterwards, for the whole batch."""
        try:
            if held := coverage.covering(self._tx, proposal):
                self._verify_signatures(held.state(self._tx.directory))
        except Tampered as alarm:
            return RecheckFailure(f"{coverage.LAPSED} An alarm was raised: {alarm}.", kinds.REOPENED)
        return None

    def _verify_signatures(self, state: ApprovalState) -> None:
        proposal = state.proposal
        if any(decision.choice == Choice.REJECT for decision in state.decisions):
            raise Tampered(proposal.id, "a rejected proposal was about to be carried out")
        item = {
            "proposal": proposal.id,
            "fingerprint": proposal.fingerprint,
            "assessment": proposal.assessment,
        }
        for approval in state.approvals:
            if approval.signature not in self._statements:
                signature = self._tx.contents.json(approval.signature, of=proposal.id)
                key = state.directory.people[approval.person].passkeys[approval.passkey].public_key
                if approval.confirmed_by_browser != payment_dialog.was_used(signature["credential"]):
                    raise Tampered(proposal.id, "a stored signature was made otherwise than is recorded")
                document = self._tx.contents.json(proposal.fingerprint, of=proposal.id)
                shown = dialog.of(document) if approval.confirmed_by_browser else None
                try:
                    statement = signatures.verify(signature, person=approval.person, public_key=key, dialog=shown)
                except assertions.InvalidCredential:
                    raise Tampered(proposal.id, "a stored signature does not verify") from None
                self._statements[approval.signature] = statement
            statement = self._statements[approval.signature]
            if statement["decision"] != Choice.APPROVE or item not in statement["items"]:
                raise Tampered(proposal.id, "a stored signature is not an approval of this proposal")

    def _check_policy(self, proposal: Proposal, now: datetime) -> RecheckFailure | None:
        contents, policy_input = self._tx.contents, self._inputs.get(proposal.id)
        document = contents.json(proposal.fingerprint, of=proposal.id)
        denial = current.why_no_longer_allowed(self._policy, self._tx.directory, proposal, document)
        if denial or not policy_input:
            return RecheckFailure(denial, kinds.DENIED)
        if policy_input.payment and not proposal.amount:
            return _BECAME_PAYMENT

        if self._tx.directory.freeze_on(proposal.proposer):
            return RecheckFailure("Dispatch is frozen. Try again when people have lifted the freeze.")
        if now < proposal.due_at:
            day = time_zone.day_of(proposal.due_at, time_zone.at(self._tx.version))
            return RecheckFailure(f"Its execution date is {day}. Try again then.")
        if self._policy.sources_for(policy_input.action) and not policy_input.readings:
            return RecheckFailure("Its facts have yet to be fetched. Try again.")
        if denial := current.why_outside_schema(self._policy, document):
            return RecheckFailure(denial, kinds.DENIED)

        facts = self._facts.of(policy_input)
        verdict = self._policy.evaluate(policy_input.action, policy_input.parameters, facts)
        if verdict.expires_in and proposal.revised_at + verdict.expires_in <= now:
            return RecheckFailure("It expired.", kinds.EXPIRED)
        signed = contents.json(proposal.assessment, of=proposal.id)
        self._checks[proposal.id] = verdict.checks
        is_unseen = proposal.permission or not self._states[proposal.id].requirement.quorums
        if is_unseen and self._tx.directory.has_revoked_token(proposal.proposer, proposal.revised_at):
            verdict = verdict.with_warning(REVOKED_TOKEN)
        if not assessments.is_stricter(verdict, facts, than=signed):
            return None
        stricter = assessments.build(proposal.fingerprint, self._policy.digest, facts, verdict, now)
        if verdict.denial:
            return RecheckFailure(verdict.denial, kinds.DENIED, stricter)
        return RecheckFailure(
            "The policy or the facts became stricter after it was signed.", kinds.REASSESSED, stricter
        )
