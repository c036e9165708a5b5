"""Puts authorized transfers in a file and downloads it, in one step: until then each can be stopped."""

from collections.abc import Collection, Mapping
from datetime import datetime, timedelta
from functools import partial
from itertools import islice
from typing import NamedTuple

from django.db.models import Q, QuerySet
from django.utils import timezone

from approvals.actions import sepa
from approvals.core import exceptions
from approvals.execution import authorization, jobs, journal, queries, recheck
from approvals.execution.models import BankLine, Dispatch, SepaFile
from approvals.execution.recheck import RecheckFailure
from approvals.execution.sepa import pain001, selection
from approvals.identity import directory
from approvals.identity.directory import Directory
from approvals.identity.models import TREASURER
from approvals.policy import store
from approvals.proposals.models import Proposal
from approvals.proposals.transaction import ProposalTransaction
from audit import sql
from audit.proof import kinds
from audit.proof.statuses import FINAL

LOCK = "sepa files"  # so that the second of two clicks waits for the first
CHANGED = "Nothing was downloaded, as the file would not have held what the page showed."

_DOUBLE_CLICK = timedelta(seconds=30)
_MAX_NAMED = 5


class Download(NamedTuple):
    id: str
    content: bytes


class Shown(NamedTuple):
    """The selection that a page showed."""

    at: datetime
    account: str
    digest: str


def require_treasurer(current: Directory, actor: str) -> None:
    if TREASURER not in current.person(actor).roles:
        raise exceptions.Forbidden("wrong_role", "This takes the role treasurer.")


def get(id: str) -> SepaFile:
    if not id.isalnum() or not (file := SepaFile.objects.filter(id=id).first()):
        raise exceptions.NotFound("not_found", "There is no such file.")
    return file


def create_file(*, actor: str, shown: Shown | None = None) -> Download:
    """From here on the transfers count as sent. Without `shown`, it takes whatever can go from one account."""
    selections = selection.next_files(shown.at if shown else timezone.now(), directory.current())
    ids = next((each.ids for each in selections if not shown or each.account == shown.account), [])
    fetched_facts = recheck.fetch_facts(lambda: queries.read_proposals(ids))
    with ProposalTransaction() as tx:
        require_treasurer(tx.directory, actor)
        sql.lock(LOCK)
        if shown and (made := made_already(tx, shown.digest, actor=actor)):
            return made
        taken = queries.lock_authorized(tx, ids)
        failures = authorization.authorize_dispatch(tx, taken, fetched_facts)
        transfers = [proposal for proposal in taken if proposal.id not in failures]
        if transfers and (not shown or selection.digest_of(transfers) == shown.digest):
            made = write(tx, transfers, actor=actor)
            in_file = partial(Dispatch, executor=sepa.EXECUTOR, file=made.id, step=Dispatch.Step.REPORT)
            now = tx.now
            authorization.add_dispatches(
                tx, [in_file(proposal_id=p.id, began_at=now, not_after=now) for p in transfers]
            )
            for each in transfers:
                tx.move(each, kinds.PUT_IN_FILE, actor=actor, fingerprint=each.fingerprint, file=made.id)
            return made
    # Outside the transaction, so that what was denied or sent back to review stays so.
    if shown:
        why = describe(taken, failures) or "A transfer has been stopped or changed since."
        raise exceptions.Conflict("selection_changed", f"{CHANGED} {why} Look at the list again.")
    why = describe(taken, failures) or "Each one's page says why not."
    raise exceptions.Conflict("nothing_to_send", f"No transfer can go now. {why}")


def write(
    tx: ProposalTransaction, transfers: list[Proposal], *, actor: str, replacing: SepaFile | None = None
) -> Download:
    id, now = selection.digest_of(transfers, replacing=replacing.id if replacing else ""), tx.now
    account, count, total = transfers[0].account, len(transfers), sum(each.amount or 0 for each in transfers)
    documents = [tx.contents.json(each.fingerprint, of=each.id) for each in transfers]
    raw = pain001.write(id, now, store.in_force(tx.version).sepa_holders[account], account, documents)
    digest, original = tx.store(raw), replacing.original_id if replacing else ""
    tx.add(SepaFile(id=id, digest=digest, count=count, total=total, made_by=actor, made_at=now, original=original))
    tx.record(kinds.FILE_MADE, actor=actor, subject=id, digest=digest, count=count)
    tx.record(kinds.FILE_DOWNLOADED, actor=actor, subject=id, download=1)
    return Download(id, raw)


def made_already(tx: ProposalTransaction, id: str, *, actor: str) -> Download | None:
    """A browser keeps only the answer to the last click. So a double click gets the file that its first half made."""
    if not (file := SepaFile.objects.filter(id=id).first()):
        return None
    file.check_seal()
    if file.made_by != actor or tx.now - file.made_at > _DOUBLE_CLICK or tx.directory.freezes:
        detail = f"These transfers are in a file that {tx.directory.name_of(file.made_by)} has downloaded already."
        raise exceptions.Conflict("downloaded_before", f"{detail} It is listed under Files.", subject=id)
    tx.record(kinds.FILE_DOWNLOADED, actor=actor, subject=id, download=1)
    return Download(id, tx.contents.raw(file.digest, of=id))


def describe(transfers: Collection[Proposal], failures: Mapping[str, RecheckFailure]) -> str:
    """Names the transfers that may not go out, each with its cause."""
    named = (f'"{each.summary}": {failures[each.id].cause}' for each in transfers if each.id in failures)
    more = f" And {len(failures) - _MAX_NAMED} more." if len(failures) > _MAX_NAMED else ""
    return " ".join(islice(named, _MAX_NAMED)) + more


def transfers_in(file: SepaFile) -> QuerySet[Proposal]:
    """Without those that have gone on into a replacement."""
    return Proposal.objects.filter(dispatch__file=file.id).exclude(dispatch__file="").order_by("due_at", "id")


def may_download_again(file: SepaFile) -> bool:
    """Not once the bank has reported on it, or any of it is settled."""
    transfers = transfers_in(file)
    return not (
        file.given_up_at
        or BankLine.objects.filter(about=file.id).exists()
        or BankLine.objects.filter(about__in=transfers.values("id"), report__uploaded_at__gte=file.made_at).exists()
        or transfers.filter(Q(status__in=FINAL) | Q(dispatch__received=True)).exists()
    )


def download_again(id: str, *, actor: str) -> Download:
    """For a file that was lost on its way. A bank may pay a file as often as it is given it, so this is flagged."""
    ids = list(transfers_in(get(id)).values_list("id", flat=True))
    fetched_facts = recheck.fetch_facts(lambda: queries.read_proposals(ids))
    with ProposalTransaction() as tx, jobs.lock(ids) as found:
        require_treasurer(tx.directory, actor)
        (file := get(id)).check_seal()
        if len(found) < file.count or not may_download_again(file):
            detail = "The bank has reported on this file, or it is settled or given up, so it must not go there again."
            raise exceptions.Conflict("settled", detail, subject=id)
        transfers = [job.proposal for job in found]
        if failures := recheck.Recheck(tx, transfers, fetched_facts).failures:
            detail = f"Part of it may no longer go out. {describe(transfers, failures)}"
            raise exceptions.Conflict("on_hold", f"{detail} To send the rest, replace the file.", subject=id)
        file.downloads += 1
        file.save()
        for job in found:
            job.dispatch.attempts += 1
        journal.write_on_commit([job.dispatch for job in found])
        tx.record(kinds.FILE_DOWNLOADED_AGAIN, actor=actor, subject=id, download=file.downloads)
        return Download(id, tx.contents.raw(file.digest, of=id))
