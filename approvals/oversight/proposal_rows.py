"""The rows of an export of proposals. Every value is as JSON holds it: amounts, days and times are text."""

from collections.abc import Iterator

import orjson

from approvals.actions import money, payment_of
from approvals.execution import paid
from approvals.identity.directory import Directory
from approvals.oversight import exports, indexing, search
from approvals.oversight.spreadsheets import CellType
from approvals.persona import profiles
from approvals.proposals.models import Proposal
from approvals.review import approval_state
from approvals.review.approval_state import ApprovalState
from audit.content import SmallContents
from audit.proof import canonical
from audit.proof.canonical import JSON
from audit.proof.statuses import Status

# Programs read these by their place, so new ones go at the end.
COLUMNS = (
    *("id", "submitted_at", "status", "action", "summary", "amount", "currency", "payee", "iban", "reference"),
    *("proposer", "model", "signatures", "revision", "fingerprint", "outcome_reference"),
    *("account", "from_account", "invoice_number", "due_date", "metadata"),
    *("approved_by", "sent_at", "paid_on", "paid_amount", "returned_on", "returned_amount"),
)
CELL_TYPES = {
    **dict.fromkeys(("amount", "paid_amount", "returned_amount", "revision"), CellType.NUMBER),
    **dict.fromkeys(("due_date", "paid_on", "returned_on"), CellType.DAY),
    **dict.fromkeys(("submitted_at", "sent_at"), CellType.TIME),
}


def matching(query: search.Query, directory: Directory) -> Iterator[list[JSON]]:
    indexing.wait_until_complete()
    for batch in search.batches(query, exports.BATCH_SIZE):
        yield of(batch, directory)


def of(batch: list[Proposal], directory: Directory) -> list[JSON]:
    contents = SmallContents()
    contents.fetch(proposal.fingerprint for proposal in batch)
    states, amounts = approval_state.load_for_record(batch, directory), paid.amounts_paid(batch)
    models = profiles.models_of([proposal.profile for proposal in batch])
    rows = []
    for proposal in batch:
        document = contents.json_or_empty(proposal.fingerprint)
        row = {
            **_of_proposal(proposal),
            **_of_payment(document),
            **_of_bookings(amounts[proposal.id], proposal.currency),
            "proposer": directory.name_of(proposal.proposer),
            "model": document and models.get(proposal.profile),
            "signatures": _signatures(states[proposal.id]),
            "approved_by": _approved_by(states[proposal.id]),
        }
        rows.append({name: row.get(name) or (row[name] if name == "signatures" else None) for name in COLUMNS})
    return rows


def _of_proposal(proposal: Proposal) -> JSON:
    return {
        **{name: getattr(proposal, name) for name in ("id", "status", "action", "summary", "currency", "revision")},
        "submitted_at": canonical.timestamp(proposal.submitted_at),
        "sent_at": proposal.sent_at and canonical.timestamp(proposal.sent_at),
        "amount": proposal.amount and money.decimal_text(proposal.amount, proposal.currency),
        "fingerprint": proposal.fingerprint,
        "outcome_reference": proposal.reference,
        "from_account": proposal.account,
    }


def _of_payment(document: JSON) -> JSON:
    if not (payment := payment_of(document)):
        return {}
    return {
        **{name: getattr(payment, name) for name in ("payee", "reference", "account", "invoice_number")},
        "iban": payment.account and payment.account_fields.get("iban"),
        "due_date": payment.due_date and payment.due_date.isoformat(),
        "metadata": payment.metadata and orjson.dumps(payment.metadata).decode(),
    }


def _of_bookings(amounts: paid.Paid, currency: str) -> JSON:
    return {
        "paid_on": amounts.paid_on and amounts.paid_on.isoformat(),
        "paid_amount": amounts.debited and money.decimal_text(amounts.debited, currency),
        "returned_on": amounts.returned_on and amounts.returned_on.isoformat(),
        "returned_amount": amounts.returned and money.decimal_text(amounts.returned, currency),
    }


def _approved_by(state: ApprovalState) -> str:
    proposal = state.proposal
    if names := [state.directory.name_of(each.person) for each in state.approvals_on_record]:
        return "; ".join(names)
    if proposal.permission:
        return f"permission: {proposal.permission}"
    if proposal.allowance and proposal.status not in (Status.PROPOSAL, Status.DENIED):
        return f"allowance: {proposal.allowance}"
    return ""


def _signatures(state: ApprovalState) -> list[JSON]:
    """A void one has the meaning "void", so that a program which counts approvals does not count it."""
    signatures = []
    for decision in state.decisions:
        name, time = state.directory.name_of(decision.person), canonical.timestamp(decision.signed_at)
        signature = {"name": name, "time": time, "meaning": decision.choice}
        if reason := state.void_reason(decision):
            signature |= {"meaning": "void", "signed_to": decision.choice, "void_reason": reason.value}
        signatures.append(signature)
    return signatures
