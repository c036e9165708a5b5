"""Recovers from a restore, after which the database no longer knows all that was sent, stopped or revoked.

1. `freeze_if_restored` notices it, freezes dispatch, and gives each open proposal a `RestoreCheck`.
2. `look_up_open_proposals` asks the targets about those, and closes each check. Nothing is sent again.
3. Once there are no `pending_checks`, two administrators can lift the freeze.
"""

from collections.abc import Mapping
from dataclasses import replace

from django.db.models import Q, QuerySet
from django.utils import timezone

from approvals.actions import sepa
from approvals.execution import authorization, corrections, jobs, journal, lost_payments, outcomes, rebuild_totals
from approvals.execution.dispatch import with_signed_request
from approvals.execution.executors.base import Answer, Executor, Order, Outcome
from approvals.execution.models import Dispatch, RestoreCheck
from approvals.identity import authority, freezes
from approvals.permissions import revocation
from approvals.policy import assessments, verdicts
from approvals.proposals.models import CONSOLE, Proposal
from approvals.proposals.transaction import ProposalTransaction
from approvals.review import approval_state, authorize
from audit import checkpoints
from audit.alarms import Tampered
from audit.content import Contents
from audit.models import Alarm
from audit.proof import kinds
from audit.proof.statuses import FINAL, Status
from audit.seals import intact

REASON = (
    "The database was restored from a backup, so later decisions, revocations and blocks are lost. "
    "Make them again before lifting this freeze."
)
_FOUND = (Outcome.SUCCEEDED, Outcome.FAILED, Outcome.PENDING, Outcome.RETURNED)
_OPEN = sorted(set(Status) - FINAL)
_WITHOUT_LOOK_UP = ("", CONSOLE, sepa.EXECUTOR)  # gate mode, console changes, SEPA: only the journal knows


def freeze_if_restored() -> None:
    """Compares the database with what is kept outside it and, if it is behind, freezes dispatch."""
    if not is_undetected():
        return
    with checkpoints.locked(), ProposalTransaction(changes_authority=True) as tx:
        if not _was_restored(tx.version):
            return
        lost = checkpoints.restore_leaves()
        tx.record(kinds.RESTORED, actor=kinds.CONSOLE, subject=kinds.CONSOLE, lost_from=lost.start, lost_to=lost.stop)
        payments = dict(journal.missing_from_database())
        _create_checks(sent_since_backup=set(payments))
        lost_payments.remember(payments)
        rebuild_totals.after_restore()
        intact_before = authority.is_sealed(tx.version)
        freezes.freeze(tx, actor=kinds.CONSOLE, reason=REASON, after_restore=True)
        revocation.revoke_all(tx)
        if intact_before:
            authority.reseal()


def is_undetected() -> bool:
    """Whether the database was restored, and the worker has yet to deal with that."""
    with authority.AuthorityTransaction(changes_authority=False) as read_only:
        return _was_restored(read_only.version)


def _was_restored(version: authority.Version) -> bool:
    return (
        checkpoints.is_behind()
        or journal.is_ahead()
        or (authority.is_rolled_back(version) and authority.is_sealed(version))
    )


def _create_checks(sent_since_backup: set[str]) -> None:
    """An open check for each open proposal, and a closed one for each other that the journal shows as sent."""
    others = set(sent_since_backup)
    for id, executor in Proposal.objects.filter(status__in=_OPEN).values_list("id", "executor").iterator():
        from_earlier_restore = RestoreCheck.objects.filter(proposal=id)
        check = next(iter(intact(from_earlier_restore)), RestoreCheck(proposal=id))
        check.executor, check.is_open = executor, True
        check.was_sent = id in sent_since_backup or from_earlier_restore.filter(was_sent=True).exists()
        check.save()
        others.discard(id)
    for id in others:
        RestoreCheck(proposal=id, executor="", is_open=False, was_sent=True).save()


def pending_checks() -> QuerySet[RestoreCheck]:
    still_open = Proposal.objects.filter(status__in=_OPEN).values("id")
    return RestoreCheck.objects.filter(is_open=True, proposal__in=still_open)


def clear_restore_alarms() -> None:
    """Clears the alarms that a restore raises. One that has another cause too is raised again."""
    Alarm.objects.filter(cause__in=(checkpoints.BEHIND, journal.AHEAD, authority.ROLLED_BACK)).delete()


def look_up_open_proposals(executors: Mapping[str, Executor]) -> None:
    """Asks the target of each open check whether it got the order, as another machine may have sent it."""
    if not RestoreCheck.objects.filter(Q(is_open=True) | ~Q(twin_key="")).exists():
        return
    _fund_lost_payments(executors)
    unreachable = set()
    # What holds up the freeze comes first. Shuffled, so that one that is never answered does not keep back the rest.
    ended = RestoreCheck.objects.filter(is_open=True).exclude(proposal__in=pending_checks().values("proposal"))
    for check in [*intact(pending_checks().order_by("?")), *intact(ended.order_by("?"))]:
        executor = executors.get(check.executor)
        if check.executor in unreachable or (check.executor not in _WITHOUT_LOOK_UP and not executor):
            continue
        proposal = Proposal.objects.get(id=check.proposal)
        # One that has expired or was withdrawn since the restore may have been sent before it, all the same.
        if executor and proposal.status not in (Status.SUCCEEDED, Status.FAILED):
            answer = _look_up(executor, proposal)
            if answer.outcome in (Outcome.UNKNOWN, Outcome.UNSENT):
                unreachable.add(check.executor)
                continue
            check.was_sent |= answer.outcome in _FOUND or (answer.outcome == Outcome.UNCLEAR and bool(answer.reference))
        _close_check(check, executor.endpoint if executor else "")


def _look_up(executor: Executor, proposal: Proposal) -> Answer:
    """Where there is no news, the journal alone says whether it was sent."""
    order = Order(proposal.id, "", timezone.now(), reference=proposal.reference)
    try:
        order = with_signed_request(order, executor, proposal, Contents())
    except Tampered:  # the alarm keeps it from being sent
        return Answer(Outcome.NO_NEWS)
    return executor.look_up(order) if executor.can_ask_about(order) else Answer(Outcome.NO_NEWS)


def _fund_lost_payments(executors: Mapping[str, Executor]) -> None:
    """A lost payment that is approved again must not wait for the money that it holds itself."""
    unfunded = Proposal.objects.filter(status=Status.UNFUNDED).values("id")
    for check in intact(RestoreCheck.objects.filter(is_open=False, proposal__in=unfunded).exclude(payment="")):
        with ProposalTransaction() as tx:
            proposal, lost = tx.lock([check.proposal])[check.proposal], lost_payments.as_proposal(check)
            executor = executors.get(proposal.executor)
            if not executor and proposal.executor not in _WITHOUT_LOOK_UP:
                continue
            if proposal.status != Status.UNFUNDED or not lost_payments.is_same_payment(check, proposal):
                continue
            tx.totals.count(lost, -1)  # for the budget check alone
            authorize.advance(tx, approval_state.load([proposal], tx.directory, tx.contents).values())
            tx.totals.count(lost, +1)
            if proposal.status == Status.AUTHORIZED:
                authorization.mark_sent_before_restore(tx, proposal, executor.endpoint if executor else "")


def _close_check(check: RestoreCheck, endpoint: str) -> None:
    with ProposalTransaction() as tx:
        proposal = tx.lock([check.proposal])[check.proposal]
        if not RestoreCheck.objects.get(proposal=check.proposal).is_open:
            return
        check.is_open = False
        if check.was_sent:
            lost_payments.count_from_backup(tx, check, proposal)
        check.save()
        if proposal.status == Status.AUTHORIZED and check.was_sent:
            authorization.mark_sent_before_restore(tx, proposal, endpoint)
        elif proposal.is_unsent and proposal.status != Status.CHANGES_REQUESTED:
            _return_to_review(tx, proposal, check.was_sent)
        elif not proposal.is_final and not proposal.is_unsent:
            with jobs.lock([proposal.id]) as found:
                for job in found:
                    _forbid_resending(tx, *job)


def _forbid_resending(tx: ProposalTransaction, proposal: Proposal, dispatch: Dispatch) -> None:
    """Since the backup it may have been sent once more, or stopped, or settled. So from now on it is only looked up."""
    dispatch.recognised_until = None
    if dispatch.is_sending:
        outcomes.mark_indeterminate(tx, proposal, dispatch, "The database was restored while it was being sent.")
        dispatch.take_lease(Dispatch.Step.ASK, until=tx.now)
    elif dispatch.file:
        dispatch.received = True  # the bank's report on it may be among what was lost
        outcomes.record_progress(tx, proposal, dispatch, "The database was restored. Upload the bank's reports again.")


def _return_to_review(tx: ProposalTransaction, proposal: Proposal, was_sent: bool) -> None:
    """It may have been rejected, withdrawn or revised since the backup, so no approval from before counts."""
    detail = "It may have been rejected, withdrawn or revised since. Find out before you approve it."
    if was_sent:
        detail = "It was sent since. Approving it sends nothing, and lets the console find out how it went."
    warning = verdicts.check_result(
        "restore", "The database has not been restored from a backup", verdicts.VIOLATED, "warn", detail
    )
    before = tx.contents.json(proposal.assessment, of=proposal.id)
    facts, verdict = before["facts"], assessments.verdict_of(before)
    if duplicate := lost_payments.duplicate_of(proposal):
        facts, verdict = corrections.assess_as_duplicate(tx, proposal, duplicate, is_own=False)
    checks = [check for check in verdict.checks if check["rule"] != warning["rule"]]
    verdict = replace(verdict, checks=checks).with_warning(warning)
    fresh = assessments.build(proposal.fingerprint, before["policy"], facts, verdict, tx.now)
    assessments.replace(tx, proposal, fresh, cause="The database was restored from a backup.")
    authorize.advance(tx, [approval_state.ApprovalState(proposal, verdict.requirement, [], tx.directory)])
