"""Exports. Each goes on the record before its first byte is sent, and is written a batch at a time."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

import orjson

from approvals.actions import money, payment_of
from approvals.core import text
from approvals.identity.directory import Directory
from approvals.oversight import indexing, search
from approvals.proposals.models import Proposal
from approvals.review import approval_state
from approvals.review.approval_state import ApprovalState
from audit import bundle, export, log, tree
from audit.content import Contents
from audit.proof import canonical, kinds
from audit.proof.canonical import JSON

BATCH_SIZE = 500
PROPOSAL_COLUMNS = (
    *("id", "submitted_at", "status", "action", "summary", "amount", "currency", "payee", "iban", "reference"),
    *("proposer", "model", "signatures", "revision", "fingerprint", "outcome_reference"),
    *("account", "from_account", "invoice_number", "due_date", "metadata"),
)

# Where a cell begins, also for a spreadsheet that splits at semicolons, and a formula follows.
_FORMULA = re.compile(r"(^|;)(?=[\s\"]*[=+\-@\uff1d\uff0b\uff0d\uff20])")


def log_export(what: str, filters: Mapping[str, str], *, actor: str) -> None:
    with log.Transaction() as transaction:
        transaction.record(kinds.EXPORTED, actor=actor, subject=tree.SUBJECT, what=what, filters=dict(filters))


def whole_log(*, actor: str) -> Iterator[bytes]:
    log_export("the whole log", {}, actor=actor)
    return export.lines()


def evidence(proposal: Proposal, *, actor: str, since: int | None) -> bytes:
    built = bundle.build(proposal.id, since=since)
    log_export("an evidence bundle", {"proposal": proposal.id}, actor=actor)
    return orjson.dumps(built, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)


def as_json_lines(batches: Iterable[list[JSON]]) -> Iterator[bytes]:
    for rows in batches:
        yield b"".join(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE) for row in rows)


def as_csv(batches: Iterable[list[JSON]], columns: Sequence[str]) -> Iterator[bytes]:
    """With a byte order mark, without which Excel does not read UTF-8."""
    yield ",".join(columns).encode("utf-8-sig") + b"\r\n"
    for rows in batches:
        buffer = io.StringIO()
        csv.writer(buffer, quoting=csv.QUOTE_ALL).writerows([_cell(row[name]) for name in columns] for row in rows)
        yield buffer.getvalue().encode()


def _cell(value: object) -> str:
    if value is None:
        return ""
    words = orjson.dumps(value).decode() if isinstance(value, dict | list) else str(value)
    return _FORMULA.sub(r"\1'", words if words.isascii() and words.isprintable() else text.escape_hidden(words))


def proposals(query: search.Query, directory: Directory) -> Iterator[list[JSON]]:
    indexing.wait_until_complete()
    before = None
    while found := search.find(query, BATCH_SIZE, before=before):
        before = found[-1][0]
        yield _rows([proposal for _, proposal in found], directory)


def _rows(batch: list[Proposal], directory: Directory) -> list[JSON]:
    contents = Contents()

    def read(digest: str | None) -> JSON:
        return orjson.loads(contents.found.get(digest or "", b"{}"))  # type: ignore[no-any-return]

    contents.fetch(proposal.fingerprint for proposal in batch)
    documents = [read(proposal.fingerprint) for proposal in batch]
    contents.fetch(document["claims"] for document in documents if document)
    states = approval_state.load_for_record(batch, directory)
    rows = []
    for proposal, document in zip(batch, documents, strict=True):
        payment = payment_of(document)
        profile = read(document.get("claims")).get("profile")
        rows.append(
            {
                "id": proposal.id,
                "submitted_at": canonical.timestamp(proposal.submitted_at),
                "status": proposal.status,
                "action": proposal.action or None,
                "summary": proposal.summary,
                "amount": proposal.amount and money.decimal_text(proposal.amount, proposal.currency),
                "currency": proposal.currency or None,
                "payee": payment.payee if payment and payment.payee else None,
                "iban": payment.account_fields.get("iban") if payment and payment.account else None,
                "reference": payment.reference if payment and payment.reference else None,
                "proposer": directory.name_of(proposal.proposer),
                "model": profile.get("model") if isinstance(profile, dict) else None,
                "signatures": _signatures(states[proposal.id]),
                "revision": proposal.revision,
                "fingerprint": proposal.fingerprint,
                "outcome_reference": proposal.reference or None,
                "account": payment.account if payment and payment.account else None,
                "from_account": proposal.account or None,
                "invoice_number": payment.invoice_number if payment and payment.invoice_number else None,
                "due_date": payment.due_date.isoformat() if payment and payment.due_date else None,
                "metadata": orjson.dumps(payment.metadata).decode() if payment and payment.metadata else None,
            }
        )
    return rows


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
