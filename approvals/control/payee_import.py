"""Registering many payees with one signature."""

from collections import Counter
from dataclasses import dataclass

import orjson

from approvals.control import change_requests
from approvals.control.base import ConsoleChange, conflict
from approvals.control.payees_and_budgets import PROPOSE_PAYEES, changed_account_warning
from approvals.core import exceptions
from approvals.identity.directory import Directory
from approvals.intake import attachments
from approvals.intake.models import Attachment
from approvals.policy import payees
from approvals.policy.models import Payee
from approvals.policy.payee_import import plan, rows, tables
from approvals.policy.verdicts import Verdict
from approvals.proposals.models import Proposal
from approvals.proposals.transaction import ProposalTransaction
from audit.content import Contents
from audit.proof import canonical, kinds
from audit.proof.canonical import JSON
from audit.seals import intact


class ImportPayees(ConsoleChange, action="import_payees"):
    """Every row that changes anything is in its parameters, so the file is not read again."""

    roles = PROPOSE_PAYEES
    signed_alone = True
    derived = ("entries", "unchanged", "left_out", "register_digest")

    entries: list[plan.Entry]
    unchanged: int
    left_out: int
    register_digest: str

    @property
    def counts(self) -> JSON:
        found = Counter(entry.kind for entry in self.entries)
        return {kind: found[kind] for kind in plan.KINDS}

    def summary(self, directory: Directory) -> str:
        words = {"changed": "with a changed account", "renamed": "renamed", "new": "new"}
        return "Import suppliers: " + ", ".join(f"{n:,} {words[kind]}" for kind, n in self.counts.items() if n)

    def check(self, tx: ProposalTransaction) -> None:
        if plan.Register().digest(self.entries) != self.register_digest:
            raise conflict("The register has changed for some of these suppliers. Import the file again.")

    def verdict(self, directory: Directory, proposer: str) -> Verdict:
        verdict = super().verdict(directory, proposer)
        return verdict.with_warning(changed_account_warning()) if self.counts["changed"] else verdict

    def apply(self, tx: ProposalTransaction, *, actor: str) -> None:
        stored = Payee.objects.in_bulk([entry.account for entry in self.entries])
        replaced = {each for entry in self.entries for each in entry.replaces} - stored.keys()
        saved = intact(Payee.objects.filter(iban__in=replaced))
        for payee in saved:  # it stays under its name, so that what was paid to it still counts for that supplier
            payee.standing = Payee.Standing.RETIRED.value
            payee.reseal()
        for entry in self.entries:
            payee = stored.get(entry.account) or Payee(iban=entry.account, standing=Payee.Standing.KNOWN.value)
            payee.name, payee.name_key = entry.name, payees.name_key(entry.name)
            if entry.kind == "changed":
                payee.changed_at = tx.now
            payee.reseal()
            saved.append(payee)
        changing = ["name", "name_key", "standing", "changed_at", "seal"]
        Payee.objects.bulk_create(saved, 2000, update_conflicts=True, unique_fields=["iban"], update_fields=changing)
        tx.record(kinds.PAYEES_IMPORTED, actor=actor, subject="payees", decision=self._proposal_id, **self.counts)


@dataclass(frozen=True)
class Preview:
    file: Attachment
    table: tables.Table
    bad: list[rows.Row]
    change: ImportPayees

    @property
    def digest(self) -> str:
        return canonical.digest(orjson.dumps(self.change.model_dump()))


def upload(raw: bytes, *, actor: str, name: str, media_type: str) -> Attachment:
    """Keeps the file, if it has a table of suppliers."""
    tables.read(raw)
    return attachments.upload(raw, actor=actor, name=name, media_type=media_type)


def preview(file_id: str, *, actor: str) -> Preview:
    if not (file := Attachment.objects.filter(id=file_id, uploader=actor).first()):
        raise exceptions.NotFound("not_found", "You have uploaded no such file.")
    file.check_seal()
    table = tables.read(Contents().raw(file.digest, of=file.id))
    found = plan.compare(rows.read(table))
    change = ImportPayees(
        entries=found.entries, unchanged=found.unchanged, left_out=len(found.bad), register_digest=found.register
    )
    return Preview(file, table, found.bad, change)


def propose(file_id: str, *, actor: str, shown: str, leave_out_bad_rows: bool) -> Proposal | None:
    """`shown` is the digest of the preview that the person saw."""
    found = preview(file_id, actor=actor)
    if found.digest != shown:
        raise conflict("The register has changed since this preview. Reload the page, and read it again.")
    if not found.change.entries:
        raise conflict("This file changes nothing in the register.")
    if found.bad and not leave_out_bad_rows:
        raise conflict(
            f"Row {found.bad[0].number} cannot be imported. Mend the file, or choose to leave such rows out."
        )
    return change_requests.request_change(found.change, actor=actor, attachment_ids=[file_id])
