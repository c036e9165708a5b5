"""A proposal's signatures, and who may add one. The rules themselves are in audit.proof.signers."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from django.utils import timezone
from django.utils.functional import cached_property

from approvals.core import exceptions
from approvals.identity.directory import Directory, Member
from approvals.identity.models import ADMINISTRATOR, REVIEWER
from approvals.policy import visibility
from approvals.policy.wording import group_name
from approvals.proposals import access, expiry
from approvals.proposals.models import Proposal
from approvals.review import queries
from approvals.review.models import Decision
from audit import timeline
from audit.content import Contents
from audit.models import Entry
from audit.proof import kinds, permissions, signers
from audit.proof.quorum import OWNER, Quorum, Requirement, fills, roles_in
from audit.proof.signers import Signature, Signer, SigningRules, VoidReason
from audit.proof.statuses import UNSENT, Status
from audit.seals import intact

Choice = Decision.Choice


@dataclass
class ApprovalState:
    proposal: Proposal
    requirement: Requirement
    decisions: list[Decision]  # on any revision, oldest first
    directory: Directory

    @property
    def approvals(self) -> list[Decision]:
        """Those that would authorize it now, one for each person."""
        signatures = [self._signature(decision) for decision in self.decisions]
        return [self.decisions[signatures.index(signature)] for signature in self._rules.counted(signatures)]

    @property
    def approvals_on_record(self) -> list[Decision]:
        """Those that count, or that counted when it was sent or ended. One for each person."""
        valid = [each for each in self.decisions if each.choice == Choice.APPROVE and not self.void_reason(each)]
        return list({each.person: each for each in valid}.values())

    def void_reason(self, decision: Decision) -> VoidReason | None:
        """Why a signature is shown as void. Once the proposal is sent or has ended, the answer no longer changes."""
        proposal = self.proposal
        if proposal.is_unsent:
            rules = self._rules
        else:
            excluded = self._excluded(proposal.barred, still_owns=proposal.owner not in proposal.barred)
            as_of = proposal.sent_at or proposal.changed_at
            rules = SigningRules(proposal.assessment, self.requirement, excluded, as_of, proposal.owner)
        return rules.void_reason(self._signature(decision))

    @cached_property
    def excluded(self) -> set[str]:
        """Those who cannot approve it."""
        proposal = self.proposal
        responsible = self.directory.responsible_people(proposal.proposer, proposal.revised_at)
        agent = self.directory.agents.get(proposal.proposer)
        return self._excluded(responsible, still_owns=agent is not None and agent.owner_id == proposal.owner)

    def _excluded(self, responsible: Collection[str], *, still_owns: bool) -> set[str]:
        proposer, owner = self.proposal.proposer, self.proposal.owner
        return signers.excluded_people(self.requirement, proposer, owner, responsible, still_owns=still_owns)

    @property
    def seats(self) -> set[str]:
        return self._naming_owner(self.requirement.seats)

    def _naming_owner(self, roles: set[str]) -> set[str]:
        """Inboxes and channels know the owner by their id."""
        return {self.proposal.owner if role == OWNER else role for role in roles}

    @property
    def missing(self) -> list[Quorum]:
        return self.requirement.missing(self._seated([]))

    def is_met_by_permission(self, approvals: list[Decision], needed: Requirement) -> bool:
        """Whether the signers of a standing permission, which itself `needed` this, could approve it now."""
        return permissions.signers_suffice(self._rules, map(self._signature, approvals), needed)

    def missing_after(self, person: Member) -> list[Quorum]:
        """What would still be missing if this person approved."""
        return self.requirement.missing(self._seated([person]))

    @property
    def next_roles(self) -> list[str]:
        """The roles that can sign next."""
        roles: set[str] = set()
        for quorum in self.missing:
            roles.update(*map(roles_in, quorum.seats[:1] if quorum.ordered else quorum.seats))
        return sorted(self._naming_owner(roles))

    @property
    def is_unsigned_offer(self) -> bool:
        """An offer of a permission is stored before its passkey prompt. Until it is signed, it waits for nobody."""
        return bool(self.proposal.offered_by) and not self.decisions

    @property
    def is_reachable(self) -> bool:
        """Whether the people who have passkeys now could meet the requirement, if all of them signed."""
        return self._is_reachable_after([])

    def _is_reachable_after(self, next_to_sign: list[Member]) -> bool:
        signed = {approval.person for approval in self.approvals} | {person.id for person in next_to_sign}
        able = [
            person
            for person in self.directory.people.values()
            if person.id not in signed | self.excluded and self._has_accepted_passkey(person) and self._sees(person)
        ]
        everyone = self._seated([*next_to_sign, *able])
        seated, others = everyone[: len(signed)], everyone[len(signed) :]
        for quorum in self.requirement.quorums:
            if quorum.ordered:  # the others can sign in whatever order it takes
                open_seats = Quorum(quorum.open_seats(seated)).open_seats(others)
            else:
                open_seats = quorum.open_seats(seated + others)
            if open_seats:
                return False
        return True

    def _has_accepted_passkey(self, person: Member) -> bool:
        keys = person.passkeys.values()
        return any(signers.accepts_passkey(self.requirement, device_bound=key.device_bound) for key in keys)

    def refusal_for(self, person: Member, choice: str, now: datetime) -> exceptions.RequestError | None:
        """Why this person cannot make this decision now, if they cannot."""
        id, status = self.proposal.id, expiry.status_at(self.proposal, now)
        if not self._sees(person):
            return access.not_found()
        if self.seats.isdisjoint(person.seats) and not self._may_veto(person, choice):
            return exceptions.Forbidden("not_a_reviewer", "You are not among those who decide on this.", subject=id)
        if status not in _OPEN_TO[choice]:
            detail = f"This proposal is {_NO_LONGER_OPEN.get(status, status)}, so that decision is no longer open."
            return exceptions.Conflict("too_late", detail, subject=id)
        if choice == Choice.REQUEST_CHANGES and self.proposal.changes_console:
            return exceptions.Conflict("no_revisions", "A change to the console is not revised. Reject it.", subject=id)
        if choice not in (Choice.APPROVE, Choice.ABSTAIN):
            return None
        if any(approval.person == person.id for approval in self.approvals):
            return exceptions.Conflict("already_signed", "You have approved this. It needs someone else.", subject=id)
        if choice == Choice.APPROVE and (why := self._why_cannot_approve(person)):
            return exceptions.Forbidden("cannot_approve", why, subject=id)
        return None

    def _sees(self, person: Member) -> bool:
        return visibility.Viewer(person, self.directory).sees(self.proposal)

    def _may_veto(self, person: Member, choice: str) -> bool:
        if choice != Choice.REJECT:
            return False
        if self.proposal.changes_console:
            return ADMINISTRATOR in person.roles
        return REVIEWER in person.roles and visibility.Viewer(person, self.directory).is_concerned(self.proposal.action)

    def _why_cannot_approve(self, person: Member) -> str | None:
        if person.id in self.excluded:
            if self.proposal.changes_console:
                return "This change began with you, so someone else must approve it."
            return "You own the agent that proposed this, or issued its token, so someone else must approve it."
        if self.requirement.device_bound and not self._has_accepted_passkey(person):
            return "This needs a passkey that is bound to one device, such as a security key. Yours are synced."
        missing, seats = self.missing, self._seated([person])[-1]
        if self.requirement.seats.isdisjoint(seats):
            return "You stand in for someone who has approved this already, or who cannot approve it."
        for quorum in missing:
            if (
                quorum.ordered
                and not fills(quorum.seats[0], seats)
                and any(fills(each, seats) for each in quorum.seats)
            ):
                return f"It is not your turn yet: {group_name(quorum.seats[0])} must sign before you."
        if missing and _seat_count(self.missing_after(person)) >= _seat_count(missing):
            return "Your group has signed. It needs someone from another."
        if any(quorum.ordered for quorum in missing) and self.is_reachable and not self._is_reachable_after([person]):
            return "It is not your turn yet: no one else can sign for your later group, so let a colleague go first."
        return None

    @property
    def _rules(self) -> SigningRules[datetime]:
        return SigningRules(self.proposal.assessment, self.requirement, self.excluded, owner=self.proposal.owner)

    def _seated(self, next_to_sign: list[Member]) -> list[set[str]]:
        """The seats that each approval can fill, and then each of these people if they approved now."""
        if not self.decisions and not next_to_sign:
            return []
        rules, now = self._rules, timezone.now()
        signed = [(each.signer, each.signed_at) for each in rules.counted(map(self._signature, self.decisions))]
        # A role that a machine with a faster clock has just given counts too.
        return rules.seated([*signed, *((each.history, max([now, *each.roles.values()])) for each in next_to_sign)])

    def _signature(self, decision: Decision) -> Signature[datetime]:
        person = self.directory.people.get(decision.person)
        return Signature(
            person.history if person else Signer(decision.person),
            decision.passkey,
            decision.device_bound,
            decision.signed_at,
            decision.assessment,
            approves=decision.choice == Choice.APPROVE,
            confirmed_by_browser=decision.confirmed_by_browser,
        )


_OPEN_TO: dict[str, Collection[str]] = {
    Choice.APPROVE: {Status.PROPOSAL},
    Choice.ABSTAIN: {Status.PROPOSAL},
    Choice.REQUEST_CHANGES: {Status.PROPOSAL},
    Choice.REJECT: UNSENT,  # a veto, until something is sent
}
_NO_LONGER_OPEN: dict[str, str] = {
    Status.CHANGES_REQUESTED: "waiting for a revision",
    Status.UNFUNDED: "already approved",
    Status.AUTHORIZED: "already approved",
    Status.EXECUTING: "already sent",
    Status.INDETERMINATE: "already sent",
    Status.SUCCEEDED: "already carried out",
    Status.FAILED: "already sent",
}


def _seat_count(missing: list[Quorum]) -> int:
    return sum(len(quorum.seats) for quorum in missing)


def load(proposals: Collection[Proposal], directory: Directory, contents: Contents) -> dict[str, ApprovalState]:
    contents.fetch(proposal.assessment for proposal in proposals)
    return _with_decisions([ApprovalState(each, _requirement(each, contents), [], directory) for each in proposals])


def load_for_record(proposals: Collection[Proposal], directory: Directory) -> dict[str, ApprovalState]:
    """For case files, receipts and exports, which outlast an erasure. Only signed proposals get their requirement."""
    states = _with_decisions([ApprovalState(proposal, Requirement(), [], directory) for proposal in proposals])
    signed = [state for state in states.values() if state.decisions]
    contents, erased = Contents(), []
    contents.fetch(state.proposal.assessment for state in signed)
    for state in signed:
        if state.proposal.assessment in contents.found:
            state.requirement = _requirement(state.proposal, contents)
        else:
            erased.append(state.proposal.id)
    # The log keeps a copy of each requirement.
    assessing = [kinds.SUBMITTED.name, kinds.REVISED.name, kinds.REASSESSED.name]
    for event in timeline.events_of(Entry.objects.filter(subject__in=erased, kind__in=assessing)):
        state = states[event.subject]
        if event.body and event.body["assessment"] == state.proposal.assessment:
            state.requirement = Requirement.from_json(event.body["requirement"])
    return states


def _with_decisions(empty: list[ApprovalState]) -> dict[str, ApprovalState]:
    states = {state.proposal.id: state for state in empty}
    if states:
        for decision in intact(queries.decisions_on(states)):
            states[decision.proposal_id].decisions.append(decision)
    return states


def _requirement(proposal: Proposal, contents: Contents) -> Requirement:
    if proposal.status == Status.INFORMATION:
        return Requirement()
    return Requirement.from_json(contents.json(proposal.assessment, of=proposal.id)["requirement"])
