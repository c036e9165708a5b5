"""Changes to a dispatch: settling an unknown outcome, replacing a SEPA file, and stopping retries."""

from typing import Literal

from pydantic import Field

from approvals.actions import money, sepa
from approvals.control import base, pending
from approvals.control.base import ConsoleChange, conflict
from approvals.execution import jobs, outcomes, returns
from approvals.execution.executors.base import Answer, Outcome
from approvals.execution.models import Dispatch, SepaFile
from approvals.execution.sepa import evidence, files, reconciliation, replacement
from approvals.identity import time_zone
from approvals.identity.directory import Directory, Member, current
from approvals.identity.models import ADMINISTRATOR, REVIEWER, TREASURER
from approvals.policy import verdicts, visibility
from approvals.policy.verdicts import Verdict
from approvals.proposals import access
from approvals.proposals.transaction import ProposalTransaction
from approvals.review.models import Decision
from audit import timeline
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
        if not self._proposal_id and (others := pending.changes(Settle, proposal=self.proposal)):
            raise conflict(f'"{others[0].summary}" is waiting for reviewers. Sign or reject that first.')

    def replaces(self, tx: ProposalTransaction) -> JSON:
        _, dispatch = self._job()
        if dispatch.file:
            return _bank_knowledge(files.get(dispatch.file), dispatch.news)
        return {
            "attempts": dispatch.attempts,
            "heard_from_the_target": "That it has the order" if dispatch.received else "Nothing certain",
        }

    def verdict(self, directory: Directory, proposer: str) -> Verdict:
        detail = "Check the evidence yourself. If this is wrongly settled as failed, it may be proposed and paid again."
        return _two_reviewers(
            access.read(self.proposal).action,
            directory,
            "Two reviewers confirm an outcome that is recorded by hand",
            detail,
        )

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
            if proposal.status == Status.SUCCEEDED:
                target = tx.contents.json(proposal.fingerprint, of=proposal.id)["target"]
                returns.watch(tx, proposal, dispatch, target.get("request", {}))
        if dispatch.file:  # bookings may speak against this outcome, or add up only now
            tx.flush()
            with reconciliation.lock(tx, dispatch.file) as file:
                file.run(actor=kinds.CONSOLE)


class ReplaceFile(ConsoleChange, action="replace_file"):
    roles = Settle.roles

    file: str = Field(pattern=access.ID_PATTERN)
    evidence: str = Field(min_length=10, max_length=2000)

    def may_request(self, person: Member) -> bool:
        return visibility.Viewer(person, current()).sees_action(sepa.ACTION) and super().may_request(person)

    def summary(self, directory: Directory) -> str:
        file = files.get(self.file)
        made = time_zone.day_of(file.made_at, time_zone.at(directory.version))
        return f"Replace the SEPA file of {money.display(file.total, 'EUR')} that was made on {made}"

    def check(self, tx: ProposalTransaction) -> None:
        file = files.get(self.file)
        if why := "This file has been given up already." if file.given_up_at else replacement.why_not_replaceable(file):
            raise conflict(why)
        if not self._proposal_id and pending.changes(ReplaceFile, file=self.file):
            raise conflict("A proposal to replace this file is waiting for reviewers already.")

    def replaces(self, tx: ProposalTransaction) -> JSON:
        file = files.get(self.file)
        said = sorted({evidence.says(status) for status in replacement.statuses_of(file) if status.about == file.id})
        open_count = replacement.open_transfers(file).count()
        return _bank_knowledge(file, " ".join(said)) | {"open_transfers": open_count}

    def verdict(self, directory: Directory, proposer: str) -> Verdict:
        detail = "Check the evidence yourself. If the bank pays this file after all, its transfers are paid twice."
        return _two_reviewers(sepa.ACTION, directory, "Two reviewers confirm that the bank will never pay it", detail)

    def apply(self, tx: ProposalTransaction, *, actor: str) -> None:
        replacement.give_up(tx, self.file, actor=actor, decision=self._proposal_id)


class StopSending(_DispatchChange, action="stop_sending"):
    roles = (REVIEWER,)

    def check(self, tx: ProposalTransaction) -> None:
        proposal, dispatch = self._job()
        if proposal.status != Status.EXECUTING or dispatch.step != Dispatch.Step.RETRY:
            raise conflict("It may have reached the bank or service, so it cannot be stopped now.")

    def only_restricts(self, tx: ProposalTransaction) -> bool:
        return True

    def apply(self, tx: ProposalTransaction, *, actor: str) -> None:
        with jobs.lock([self.proposal]) as [(proposal, dispatch)]:
            answer = Answer(Outcome.FAILED, "Nothing was sent. A reviewer stopped it.")
            outcomes.settle(tx, proposal, dispatch, answer, actor=actor)


def signers_of_settlement(proposal: str) -> tuple[str, list[str]] | None:
    """The id of the change that settled a proposal, and who approved it. None if people did not settle it."""
    events = timeline.for_subject(proposal, 1, named=[kinds.SETTLED_BY_PEOPLE.name])
    if not events or not events[0].body:
        return None
    decision = events[0].body["decision"]
    approvals = Decision.objects.filter(proposal=decision, choice=Decision.Choice.APPROVE).order_by("signed_at")
    return decision, list(dict.fromkeys(approvals.values_list("person", flat=True)))


def _bank_knowledge(file: SepaFile, said: str) -> JSON:
    """Signers see this, and their signatures no longer apply once it has changed."""
    return {"file": file.id, "times_downloaded": file.downloads, "heard_from_the_bank": said or "Nothing"}


def _two_reviewers(action: str, directory: Directory, title: str, detail: str) -> Verdict:
    check = verdicts.check_result(base.RULE, title, verdicts.SATISFIED, "warn", detail)
    seat = seat_for(visibility.groups_of(action, directory.version) or [REVIEWER])
    return Verdict([check], Requirement((Quorum((seat, seat)),), proposer_signs=True))
