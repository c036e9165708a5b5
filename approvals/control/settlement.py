"""Changes to a dispatch: settling an unknown outcome, and stopping the retries of what has not got through."""

from typing import Literal

from pydantic import Field

from approvals.control import base
from approvals.control.base import ConsoleChange, conflict
from approvals.execution import jobs, outcomes
from approvals.execution.executors.base import Answer, Outcome
from approvals.execution.models import Dispatch
from approvals.identity.directory import Directory, Member, current
from approvals.identity.models import ADMINISTRATOR, REVIEWER, TREASURER
from approvals.policy import verdicts, visibility
from approvals.policy.verdicts import Verdict
from approvals.proposals import access
from approvals.proposals.transaction import ProposalTransaction
from audit.proof import canonical, kinds
from audit.proof.canonical import JSON
from audit.proof.quorum import Quorum, Requirement, seat_for
from audit.proof.statuses import Status


class _DispatchChange(ConsoleChange):
    proposal: str = Field(pattern=access.ID_PATTERN)

    def may_request(self, person: Member) -> bool:
        visibility.Viewer(person, current()).require(self.proposal)
        return super().may_request(person)

    def _job(self) -> jobs.Job:
        with jobs.lock([self.proposal]) as found:
            if not found or found[0].proposal.is_final:
                raise conflict("That proposal's outcome is not open.")
            return found[0]


class Settle(_DispatchChange, action="settle"):
    signed_alone = True
    roles = (REVIEWER, TREASURER, ADMINISTRATOR)

    outcome: Literal["succeeded", "failed"]
    evidence: str = Field(min_length=10, max_length=2000)
    reference: str = Field("", max_length=outcomes.MAX_DETAIL_LENGTH)

    def summary(self, directory: Directory) -> str:
        return f"Settle as {self.outcome}: {access.read(self.proposal).summary}"

    def check(self, tx: ProposalTransaction) -> None:
        proposal, dispatch = self._job()
        if proposal.status == Status.EXECUTING and dispatch.is_sending:
            raise conflict("The worker is still sending it.")
        if tx.now < dispatch.not_after:
            raise conflict(
                f"It could still take effect until {canonical.timestamp(dispatch.not_after)}. Wait until then."
            )

    def replaces(self, tx: ProposalTransaction) -> JSON:
        _, dispatch = self._job()
        return {
            "attempts": dispatch.attempts,
            "heard_from_the_target": "That it has the order" if dispatch.received else "Nothing certain",
        }

    def verdict(self, directory: Directory, proposer: str) -> Verdict:
        detail = "Check the evidence yourself. If this is wrongly settled as failed, it may be proposed and paid again."
        check = verdicts.check_result(
            base.RULE, "Two reviewers settle what the target has not", verdicts.SATISFIED, "warn", detail
        )
        seat = seat_for(visibility.groups_of(access.read(self.proposal).action, directory.version) or [REVIEWER])
        return Verdict([check], Requirement((Quorum((seat, seat)),), proposer_signs=True))

    def apply(self, tx: ProposalTransaction, *, actor: str) -> None:
        with jobs.lock([self.proposal]) as [(proposal, dispatch)]:
            tx.record(
                kinds.SETTLED_BY_PEOPLE,
                actor=actor,
                subject=proposal.id,
                outcome=self.outcome,
                decision=self._proposal_id,
            )
            answer = Answer(Outcome(self.outcome), "Two reviewers settled it.", self.reference)
            outcomes.settle(tx, proposal, dispatch, answer, actor=kinds.CONSOLE)


class StopSending(_DispatchChange, action="stop_sending"):
    roles = (REVIEWER,)

    def check(self, tx: ProposalTransaction) -> None:
        proposal, dispatch = self._job()
        if proposal.status != Status.EXECUTING or dispatch.step != Dispatch.Step.RETRY:
            raise conflict("It may have reached the target, so it cannot be stopped now.")

    def only_restricts(self, tx: ProposalTransaction) -> bool:
        return True

    def apply(self, tx: ProposalTransaction, *, actor: str) -> None:
        with jobs.lock([self.proposal]) as [(proposal, dispatch)]:
            answer = Answer(Outcome.FAILED, "Nothing was sent. A reviewer stopped it.")
            outcomes.settle(tx, proposal, dispatch, answer, actor=actor)
