"""What was sent after the backup that the database was restored from. It still counts towards budgets and totals."""

from collections.abc import Iterator, Mapping
from datetime import datetime

import orjson

from approvals.execution.models import Doubt
from approvals.policy import payees
from approvals.proposals.models import Proposal
from approvals.proposals.transaction import ProposalTransaction
from audit.proof.statuses import Status
from audit.seals import intact

_FIELDS = ("proposer", "account", "amount", "currency", "iban", "twin_key", "allowance", "funded_at", "sent_at")


def describe(ids: list[str]) -> dict[str, str]:
    """What each of these adds to budgets and totals, as a line of JSON. The payee is a keyed digest."""
    counting = Proposal.objects.filter(id__in=ids).exclude(amount=None, allowance="")
    described = {}
    for row in counting.values("id", *_FIELDS):
        fields = {name: row[name] for name in _FIELDS} | {"iban": row["iban"] and payees.erased_account(row["iban"])}
        described[row["id"]] = orjson.dumps(fields).decode()
    return described


def remember(described: Mapping[str, str]) -> None:
    """Notes them on their doubts, unless the database counts them as sent already."""
    counted = set(Proposal.objects.filter(id__in=described, sent_at__isnull=False).values_list("id", flat=True))
    for doubt in intact(Doubt.objects.filter(proposal__in=described.keys() - counted)):
        if payment := described[doubt.proposal]:
            doubt.payment, doubt.twin_key = payment, orjson.loads(payment)["twin_key"]
            doubt.save()


def assume(tx: ProposalTransaction, doubt: Doubt, proposal: Proposal) -> None:
    """For what was sent, but is not described in the journal: counts it as the backup has it, and as sent just now."""
    if doubt.payment or proposal.sent_at or not (payment := describe([proposal.id]).get(proposal.id)):
        return
    times = {"funded_at": proposal.funded_at or tx.now, "sent_at": tx.now}
    doubt.payment, doubt.twin_key = orjson.dumps(orjson.loads(payment) | times).decode(), proposal.twin_key
    tx.totals.count(as_proposal(doubt), +1)


def twin_of(proposal: Proposal) -> str | None:
    """The id of the same transfer, if it was sent as another proposal."""
    twins = Doubt.objects.filter(twin_key=proposal.twin_key).exclude(proposal=proposal.id)
    return twins.values_list("proposal", flat=True).first() if proposal.twin_key else None


def as_proposal(doubt: Doubt) -> Proposal:
    """For counting. It is never saved."""
    fields = orjson.loads(doubt.payment)
    times = {name: datetime.fromisoformat(fields[name]) for name in ("funded_at", "sent_at") if fields[name]}
    return Proposal(id=doubt.proposal, status=Status.INDETERMINATE, **fields | times)


def as_proposals() -> Iterator[Proposal]:
    return map(as_proposal, intact(Doubt.objects.exclude(payment="")))


def hand_over(tx: ProposalTransaction, proposal: Proposal) -> None:
    """The proposal now counts as sent by itself. If it is for other money than went out, both go on counting."""
    for doubt in intact(Doubt.objects.filter(proposal=proposal.id).exclude(payment="")):
        if is_same(doubt, proposal):
            tx.totals.count(as_proposal(doubt), -1)
            doubt.payment = doubt.twin_key = ""
            doubt.save()


def is_same(doubt: Doubt, proposal: Proposal) -> bool:
    lost = as_proposal(doubt)
    return (lost.twin_key, lost.account) == (proposal.twin_key, proposal.account)
