"""Which signatures count towards a proposal now, and who may add one. Every route to a decision asks here."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from django.utils.functional import cached_property

from approvals.core import exceptions
from approvals.identity.directory import Directory, Member
from approvals.identity.models import ADMINISTRATOR, REVIEWER
from approvals.policy.wording import group_name
from approvals.proposals import expiry
from approvals.proposals.models import Proposal
from approvals.review.models import Decision
from audit import sql
from audit.content import Contents
from audit.proof.quorum import Quorum, Requirement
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
        """One for each person whose approval of this very assessment still carries authority."""
        counted: dict[str, Decision] = {}
        for decision in self.decisions:
            if decision.choice == Choice.APPROVE and decision.assessment == self.proposal.assessment:
                person = self.directory.people.get(decision.person)
                if (
                    person
                    and person.id not in self.requesters
                    and decision.passkey in person.passkeys
                    and decision.device_bound >= self.requirement.device_bound
                    and not self.seats.isdisjoint(self._roles_behind(decision))
                ):
                    counted.setdefault(person.id, decision)
        return list(counted.values())

    @cached_property
    def seats(self) -> set[str]:
        return {seat for quorum in self.requirement.quorums for seat in quorum.seats}

    @property
    def missing(self) -> list[Quorum]:
        return self.requirement.missing(self._signers)

    @property
    def wanted(self) -> list[str]:
        """The roles that can sign next."""
        return sorted({seat for rest in self.missing for seat in (rest.seats[:1] if rest.ordered else rest.seats)})

    @property
    def is_reachable(self) -> bool:
        """Whether the people who have passkeys now could meet the requirement, if all of them signed."""
        return self._is_reachable_after([])

    def _is_reachable_after(self, next_to_sign: list[Member]) -> bool:
        signed = {approval.person for approval in self.approvals} | {person.id for person in next_to_sign}
        others = [
            person.seats
            for person in self.directory.people.values()
            if person.id not in signed | self.requesters
            and any(key.device_bound >= self.requirement.device_bound for key in person.passkeys.values())
        ]
        signers = self._signers + [person.seats for person in next_to_sign]
        return not any(
            Quorum(quorum.open_seats(signers)).open_seats(others)
            if quorum.ordered
            else quorum.open_seats(signers + others)
            for quorum in self.requirement.quorums
        )

    def refusal_for(self, person: Member, choice: str, now: datetime) -> exceptions.RequestError | None:
        """Why this person cannot make this decision now, if they cannot."""
        id, status = self.proposal.id, expiry.status_at(self.proposal, now)
        if self.seats.isdisjoint(person.seats) and not self._may_stop(person, choice):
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
        if choice == Choice.APPROVE and (why := self._why_approval_is_void(person)):
            return exceptions.Forbidden("cannot_approve", why, subject=id)
        return None

    def _may_stop(self, person: Member, choice: str) -> bool:
        return (
            choice == Choice.REJECT and (ADMINISTRATOR if self.proposal.changes_console else REVIEWER) in person.roles
        )

    def _why_approval_is_void(self, person: Member) -> str | None:
        if person.id in self.requesters:
            if self.proposal.changes_console:
                return "This change began with you, so someone else must approve it."
            return "You own the agent that proposed this, or issued its token, so someone else must approve it."
        if self.requirement.device_bound and not any(key.device_bound for key in person.passkeys.values()):
            return "This needs a passkey that is bound to one device, such as a security key. Yours are synced."
        missing = self.missing
        for rest in missing:
            if rest.ordered and rest.seats[0] not in person.roles and not person.roles.keys().isdisjoint(rest.seats):
                return f"It is not your turn yet: {group_name(rest.seats[0])} must sign before you."
        if missing and _count(self.requirement.missing([*self._signers, person.seats])) == _count(missing):
            return "Your group has signed. It needs someone from another."
        if any(rest.ordered for rest in missing) and self.is_reachable and not self._is_reachable_after([person]):
            return "It is not your turn yet: no one else can sign for your later group, so let a colleague go first."
        return None

    @cached_property
    def requesters(self) -> set[str]:
        if self.requirement.proposer_signs:
            return set()
        proposal = self.proposal
        return {
            proposal.proposer,
            proposal.owner,
            *self.directory.responsible_people(proposal.proposer, proposal.revised_at),
        }

    @property
    def _signers(self) -> list[set[str]]:
        return [self._roles_behind(approval) for approval in self.approvals]

    def _roles_behind(self, decision: Decision) -> set[str]:
        return self.directory.people[decision.person].roles_since(decision.signed_at)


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


def _count(missing: list[Quorum]) -> int:
    return sum(len(rest.seats) for rest in missing)


def load(proposals: Collection[Proposal], directory: Directory, contents: Contents) -> dict[str, ApprovalState]:
    contents.fetch(proposal.assessment for proposal in proposals)
    standings = {
        proposal.id: ApprovalState(proposal, _requirement(proposal, contents), [], directory) for proposal in proposals
    }
    if standings:
        tail = "WHERE proposal_id = ANY(%s) ORDER BY signed_at"
        for decision in intact(sql.select(Decision, tail, list(standings))):
            standings[decision.proposal_id].decisions.append(decision)
    return standings


def _requirement(proposal: Proposal, contents: Contents) -> Requirement:
    if proposal.status == Status.INFORMATION:
        return Requirement()
    return Requirement.from_json(contents.json(proposal.assessment, of=proposal.id)["requirement"])
