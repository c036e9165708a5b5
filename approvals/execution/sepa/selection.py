"""Which transfers go into the next SEPA file. A page shows a selection, and the file then holds exactly that."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from django.db.models import QuerySet

from approvals.actions import sepa
from approvals.identity.directory import Directory
from approvals.proposals.models import Proposal
from audit import keys
from audit.models import Alarm
from audit.proof.statuses import Status

MAX_TRANSFERS = 5000


class Selection(NamedTuple):
    """A file debits one account."""

    account: str
    ids: list[str]
    total: int  # in cents
    digest: str


def ready_transfers(at: datetime) -> QuerySet[Proposal]:
    """Those that were authorized and due at that time, and still are."""
    ready = Proposal.objects.filter(status=Status.AUTHORIZED, executor=sepa.EXECUTOR)
    return ready.filter(due_at__lte=at, changed_at__lte=at).order_by("due_at", "id")


def next_files(at: datetime, directory: Directory) -> list[Selection]:
    """One for each account, without what is frozen or has raised an alarm."""
    sendable = ready_transfers(at).exclude(id__in=Alarm.objects.values("subject"))
    by_account: defaultdict[str, list[Proposal]] = defaultdict(list)
    for transfer in sendable.only("account", "amount", "fingerprint", "proposer"):
        if not directory.freeze_on(transfer.proposer) and len(by_account[transfer.account]) < MAX_TRANSFERS:
            by_account[transfer.account].append(transfer)
    return [select(transfers) for transfers in by_account.values()]


def select(transfers: list[Proposal], *, replacing: str = "") -> Selection:
    total = sum(each.amount or 0 for each in transfers)
    return Selection(
        transfers[0].account, [each.id for each in transfers], total, digest_of(transfers, replacing=replacing)
    )


def digest_of(transfers: Iterable[Proposal], *, replacing: str = "") -> str:
    """It becomes the file's id, so the same transfers never make two files."""
    return keys.stable_id("sepa file", replacing, sorted(each.fingerprint for each in transfers))[:32]
