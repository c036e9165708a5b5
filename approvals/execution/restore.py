"""After a restore from a backup. The database no longer knows all that was sent, stopped or revoked."""

from collections.abc import Mapping
from dataclasses import replace

from django.db.models import QuerySet
from django.utils import timezone

from approvals.actions import sepa
from approvals.execution import authorization, jobs, journal, lost_payments, outcomes, recount
from approvals.execution.executors.base import Executor, Order, Outcome
from approvals.execution.models import Dispatch, Doubt
from approvals.identity import authority, freezes
from approvals.policy import assessments, duplicates, store, verdicts
from approvals.proposals.models import CONSOLE, Proposal
from approvals.proposals.transaction import ProposalTransaction
from approvals.review import approval_state, authorize
from audit import checkpoints, sql
from audit.models import Alarm
from audit.proof import canonical, kinds
from audit.proof.statuses import FINAL, Status
from audit.seals import intact

REASON = (
    "The database was restored from a backup, so later decisions, revocations and blocks are lost. "
    "Make them again before lifting this freeze."
)
_OPEN = sorted(set(Status) - FINAL)
_NOT_CALLED = ("", CONSOLE, sepa.EXECUTOR)  # for these, the journal is all that there is to ask


def freeze_if_restored() -> None:
    """Compares the database with what is kept outside it and, if it is behind, freezes dispatch."""
    with authority.AuthorityTransaction(amends=False) as look:
        if not _is_behind(look.version):
            return
    with checkpoints.locked(), ProposalTransaction(amends=True) as tx:
        if not _is_behind(tx.version):
            return
        lost = checkpoints.restore_leaves()
        tx.record(kinds.RESTORED, actor=kinds.CONSOLE, subject=kinds.CONSOLE, lost_from=lost.start, lost_to=lost.stop)
        payments = dict(journal.missing_from_database())
        forgotten = set(payments)
        for id, executor in Proposal.objects.filter(status__in=_OPEN).values_list("id", "executor").iterator():
            doubt = next(iter(intact(Doubt.objects.filter(proposal=id))), Doubt(proposal=id))
            known = Doubt.objects.filter(proposal=id, was_sent=True).exists()
            doubt.executor, doubt.is_open, doubt.was_sent = executor, True, known or id in forgotten
            doubt.save()
            forgotten.discard(id)
        for id in forgotten:
            Doubt(proposal=id, executor="", is_open=False, was_sent=True).save()
        lost_payments.remember(payments)
        recount.after_restore()
        intact_before = authority.is_sealed(tx.version)
        freezes.freeze(tx, actor=kinds.CONSOLE, reason=REASON, after_restore=True)
        if intact_before:
            authority.reseal()


def _is_behind(version: authority.Version) -> bool:
    return (
        checkpoints.is_behind()
        or journal.is_ahead()
        or (authority.is_rolled_back(version) and authority.is_sealed(version))
    )


def pending_checks() -> QuerySet[Doubt]:
    still_open = Proposal.objects.filter(status__in=_OPEN).values("id")
    return Doubt.objects.filter(is_open=True, proposal__in=still_open)


def clear_restore_alarms() -> None:
    """Those that the restore itself raised. If there is more to them, they are raised again."""
    Alarm.objects.filter(cause__in=(checkpoints.BEHIND, journal.AHEAD, authority.ROLLED_BACK)).delete()


def look_up_open_proposals(executors: Mapping[str, Executor]) -> None:
    """Asks each target about all that was open, as another machine may have sent it. Then it can be decided anew."""
    if not sql.rows("SELECT FROM execution_doubt WHERE is_open OR twin_key <> '' LIMIT 1"):
        return
    _adopt_unfunded(executors)
    silent = set()
    # What holds up the freeze comes first. Shuffled, so that one that is never answered does not keep back the rest.
    ended = Doubt.objects.filter(is_open=True).exclude(proposal__in=pending_checks().values("proposal"))
    for doubt in [*intact(pending_checks().order_by("?")), *intact(ended.order_by("?"))]:
        executor = executors.get(doubt.executor)
        if doubt.executor in silent or (doubt.executor not in _NOT_CALLED and not executor):
            continue
        proposal = Proposal.objects.get(id=doubt.proposal)
        # One that has expired or was withdrawn since the restore may have been sent before it, all the same.
        if executor and executor.can_look_up and proposal.status not in (Status.SUCCEEDED, Status.FAILED):
            outcome = executor.look_up(Order(proposal.id, "", timezone.now())).outcome
            if outcome in (Outcome.UNKNOWN, Outcome.UNSENT):
                silent.add(doubt.executor)
                continue
            doubt.was_sent |= outcome != Outcome.NOT_RECEIVED
        _resolve(doubt, executor.endpoint if executor else "")


def _adopt_unfunded(executors: Mapping[str, Executor]) -> None:
    """A lost payment that is approved again must not wait for the money that it holds itself."""
    unfunded = Proposal.objects.filter(status=Status.UNFUNDED).values("id")
    for doubt in intact(Doubt.objects.filter(is_open=False, proposal__in=unfunded).exclude(payment="")):
        with ProposalTransaction() as tx:
            proposal, lost = tx.lock([doubt.proposal])[doubt.proposal], lost_payments.as_proposal(doubt)
            executor = executors.get(proposal.executor)
            can_adopt = executor or proposal.executor in _NOT_CALLED
            if not can_adopt or proposal.status != Status.UNFUNDED or not lost_payments.is_same(doubt, proposal):
                continue
            tx.totals.count(lost, -1)
            authorize.advance(tx, approval_state.load([proposal], tx.directory, tx.contents).values())
            tx.totals.count(lost, +1)
            if proposal.status == Status.AUTHORIZED:
                authorization.mark_sent_before_restore(tx, proposal, executor.endpoint if executor else "")


def _resolve(doubt: Doubt, endpoint: str) -> None:
    with ProposalTransaction() as tx:
        proposal = tx.lock([doubt.proposal])[doubt.proposal]
        if not Doubt.objects.get(proposal=doubt.proposal).is_open:
            return
        doubt.is_open = False
        if doubt.was_sent:
            lost_payments.assume(tx, doubt, proposal)
        doubt.save()
        if proposal.status == Status.AUTHORIZED and doubt.was_sent:
            authorization.mark_sent_before_restore(tx, proposal, endpoint)
        elif proposal.is_unsent and proposal.status != Status.CHANGES_REQUESTED:
            _review_again(tx, proposal, doubt.was_sent)
        elif not proposal.is_final and not proposal.is_unsent:
            with jobs.lock([proposal.id]) as found:
                for job in found:
                    _never_again(tx, *job)


def _never_again(tx: ProposalTransaction, proposal: Proposal, dispatch: Dispatch) -> None:
    """Since the backup it may have been sent once more, or stopped, or settled. So it is only ever asked about."""
    dispatch.recognised_until = None
    if dispatch.step in (Dispatch.Step.CALLING, Dispatch.Step.RETRY):
        outcomes.mark_indeterminate(tx, proposal, dispatch, "The database was restored while it was being sent.")
        dispatch.step, dispatch.due_at = Dispatch.Step.ASK, tx.now
        dispatch.turn += 1
    elif dispatch.file:
        dispatch.received = True  # the bank's word on it may be among what was lost
        outcomes.record_progress(tx, proposal, dispatch, "The database was restored. Upload the bank's reports again.")


def _review_again(tx: ProposalTransaction, proposal: Proposal, was_sent: bool) -> None:
    """It may have been rejected, withdrawn or revised since the backup, so no approval from before counts."""
    detail = "It may have been rejected, withdrawn or revised since. Find out before you approve it."
    if was_sent:
        detail = "It was let out since. Approving it sends nothing, and lets the console find out how it went."
    warning = verdicts.check_result(
        "restore", "The database has not been restored from a backup", verdicts.VIOLATED, "warn", detail
    )
    before = tx.contents.json(proposal.assessment, of=proposal.id)
    facts, verdict = before["facts"], assessments.verdict_of(before)
    if twin := lost_payments.twin_of(proposal):
        found = {"value": duplicates.PAID, "twin": twin, "own": False, "at": canonical.timestamp(tx.now)}
        facts = facts | {duplicates.FACT: facts[duplicates.FACT] | found}
        parameters = tx.contents.json(proposal.fingerprint, of=proposal.id)["parameters"]
        verdict = store.load(before["policy"]).evaluate(proposal.action, parameters, facts)
    checks = [check for check in verdict.checks if check["rule"] != warning["rule"]]
    verdict = replace(verdict, checks=checks).with_warning(warning)
    fresh = assessments.build(proposal.fingerprint, before["policy"], facts, verdict, tx.now)
    assessments.replace(tx, proposal, fresh, cause="The database was restored from a backup.")
    authorize.advance(tx, [approval_state.ApprovalState(proposal, verdict.requirement, [], tx.directory)])
