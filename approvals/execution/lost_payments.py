"""What was sent after the backup that the database was restored from. It still counts towards budgets and totals."""

from collections.abc import Iterator, Mapping
from datetime import datetime

import orjson

from approvals.execution.models import RestoreCheck
from approvals.policy import payees
from approvals.proposals.models import Proposal
from approvals.proposals.transaction import ProposalTransaction
from audit.proof.statuses import Status
from audit.seals import intact

_COUNTED_FIELDS = (
    *("proposer", "account", "amount", "currency", "iban", "twin_key", "invoice_key"),
    *("allowance", "funded_at", "sent_at"),
)


def describe(ids: list[str]) -> dict[str, str]:
    """What each of these adds to budgets and totals, as a line of JSON. The payee is a keyed digest."""
    with_totals = Proposal.objects.filter(id__in=ids).exclude(amount=None, allowance="")
    described = {}
    for row in with_totals.values("id", *_COUNTED_FIELDS):
        fields = {name: row[name] for name in _COUNTED_FIELDS}
        if row["iban"]:
            fields["iban"] = payees.erased_account(row["iban"])
        described[row["id"]] = orjson.dumps(fields).decode()
    return described


def remember(described: Mapping[str, str]) -> None:
    """Stores these descriptions on their restore checks, unless the database counts them as sent already."""
    counted = set(Proposal.objects.filter(id__in=described, sent_at__isnull=False).values_list("id", flat=True))
    for check in intact(RestoreCheck.objects.filter(proposal__in=described.keys() - counted)):
        if payment := described[check.proposal]:
            _set_payment(check, payment)
            check.save()


def count_from_backup(tx: ProposalTransaction, check: RestoreCheck, proposal: Proposal) -> None:
    """For what was sent, but is not described in the journal: counts it as the backup has it, and as sent just now."""
    if check.payment or proposal.sent_at or not (payment := describe([proposal.id]).get(proposal.id)):
        return
    times = {"funded_at": proposal.funded_at or tx.now, "sent_at": tx.now}
    _set_payment(check, orjson.dumps(orjson.loads(payment) | times).decode())
    tx.totals.count(as_proposal(check), +1)


def _set_payment(check: RestoreCheck, payment: str) -> None:
    fields = orjson.loads(payment)
    check.payment, check.twin_key, check.invoice_key = payment, fields["twin_key"], fields.get("invoice_key", "")


def duplicate_of(proposal: Proposal) -> str | None:
    """The id of the same transfer, if it was sent as another proposal."""
    duplicates = RestoreCheck.objects.filter(twin_key=proposal.twin_key).exclude(proposal=proposal.id)
    return duplicates.values_list("proposal", flat=True).first() if proposal.twin_key else None


def as_proposal(check: RestoreCheck) -> Proposal:
    """A stand-in that `Totals.count` can take. It is never saved."""
    fields = orjson.loads(check.payment)
    times = {name: datetime.fromisoformat(fields[name]) for name in ("funded_at", "sent_at") if fields[name]}
    return Proposal(id=check.proposal, status=Status.INDETERMINATE, **fields | times)


def as_proposals() -> Iterator[Proposal]:
    return map(as_proposal, intact(RestoreCheck.objects.exclude(payment="")))


def stop_counting(tx: ProposalTransaction, proposal: Proposal) -> None:
    """Call it as the proposal is marked as sent. If it differs from the payment that went out, both count."""
    for check in intact(RestoreCheck.objects.filter(proposal=proposal.id).exclude(payment="")):
        if is_same_payment(check, proposal):
            tx.totals.count(as_proposal(check), -1)
            check.payment = check.twin_key = check.invoice_key = ""
            check.save()


def is_same_payment(check: RestoreCheck, proposal: Proposal) -> bool:
    lost = as_proposal(check)
    return (lost.twin_key, lost.account) == (proposal.twin_key, proposal.account)
