"""What erasing a proposal removes. Ids, times and digests stay, and so does each signature that names no payee."""

import re
from collections.abc import Collection
from datetime import datetime

import orjson
from django.db.models import Min
from django.utils import timezone

from approvals import actions
from approvals.actions.accounts import key_prefix, search_words
from approvals.control.base import conflict
from approvals.control.settlement import Settle
from approvals.execution.erasure import erase_text
from approvals.gateway import results
from approvals.identity import authority
from approvals.intake.models import Revision
from approvals.oversight import holds, search_terms
from approvals.oversight.erasure import attachments, runs
from approvals.oversight.erasure.eraser import Eraser, entries_with_bodies
from approvals.oversight.queries import index as queries
from approvals.permissions import store as permissions
from approvals.persona.erasure import orphaned_ids
from approvals.policy import payees
from approvals.proposals import access, total_seals, totals
from approvals.proposals.models import DRILL, Proposal
from approvals.proposals.signals import finding_drills
from approvals.proposals.transaction import ProposalTransaction
from audit import content
from audit.content import ERASED, Contents
from audit.models import Entry
from audit.proof import canonical, content_reader, formats, kinds, log_verifier, payment_dialog
from audit.proof.canonical import JSON

# An entry's body is kept only if it has no other keys than these, so a new kind of entry is erased by default.
_IMPERSONAL_KEYS = {"fingerprint", "assessment", "claims", "executor", "endpoint", "attempt", "not_after"}
_IMPERSONAL_KEYS |= {"hold", "file", "outcome", "decision", "by", "drawn_from"}
HELD = "A legal hold covers this. It has to be lifted first."


def check(contents: Contents, id: str) -> None:
    proposal = access.read(id)
    if not proposal.is_final:
        raise conflict("This proposal has not ended. Only what has ended can be erased.")
    if content.erasures([proposal.fingerprint]):
        raise conflict("This proposal is erased already.")
    if proposal.requests_permission and permissions.find(authority.version(), proposal, timezone.now()):
        raise conflict("This permission is in force. Revoke it first.")
    settlements = _settlements(contents, [id])
    if holds.held([id, *(each.id for each in settlements), *_drills([id])]):
        raise conflict(HELD)
    if not all(each.is_final for each in settlements):
        raise conflict("A proposal to settle this one is still open. Reject it first.")


def _settlements(contents: Contents, ids: Collection[str]) -> list[Proposal]:
    """They quote what they settle, and so go with it. Only what was sent can have been settled."""
    since = Proposal.objects.filter(id__in=ids).aggregate(first=Min("sent_at"))["first"]
    found = Proposal.objects.filter(action=Settle.action, submitted_at__gte=since) if since else Proposal.objects.none()
    contents.fetch(each.fingerprint for each in found)
    readable = [each for each in found if each.fingerprint in contents.found]
    return [p for p in readable if contents.json(p.fingerprint, of=p.id)["parameters"]["proposal"] in ids]


def _drills(ids: Collection[str]) -> set[str]:
    """They are copies, and so go with what they were made from."""
    return {id for _, found in finding_drills.send(Eraser, proposals=ids) for id in found or ()}


def dependents(contents: Contents, ids: Collection[str]) -> set[str]:
    """The proposals that go with these."""
    return {each.id for each in _settlements(contents, ids) if each.is_final} | _drills(ids)


def not_held(contents: Contents, ids: Collection[str]) -> set[str]:
    """Those of which no part is under a hold."""
    free = set(ids) - holds.held(ids)
    if free and holds.in_force() and holds.held(dependents(contents, free)):
        return {id for id in free if not holds.held(dependents(contents, [id]))}
    return free


def payee_accounts(contents: Contents, id: str) -> set[str]:
    fingerprints = Revision.objects.filter(proposal=id).values_list("fingerprint", flat=True)
    payments = (actions.payment_of(contents.json(fingerprint, of=id)) for fingerprint in fingerprints)
    return {payment.account for payment in payments if payment and payment.account}


def quotes(contents: Contents, id: str) -> set[str]:
    """The words of a proposal that someone may have typed elsewhere."""
    found = set()
    for revision in Revision.objects.filter(proposal=id):
        document = contents.json(revision.fingerprint, of=id)
        found |= {revision.summary, *(file["name"] for file in document["attachments"])}
        if payment := actions.payment_of(document):
            found |= {
                payment.payee,
                payment.account,
                payment.display_account,
                payment.reference,
                payment.invoice_number,
            }
            found.add(payment.account_fields.get("account_number", payment.account))
    return found


def erase(eraser: Eraser, ids: Collection[str], *, until: datetime) -> None:
    """Exports up to `until` that were filtered by an account lose their filters with the last proposal to it."""
    tx, linked = eraser.tx, dependents(eraser.tx.contents, ids)
    for drill in tx.lock(_drills(ids)).values():
        if not drill.is_final:
            tx.move(drill, kinds.WITHDRAWN, actor=DRILL)
    tx.flush()
    accounts = add_proposals(eraser, {*ids, *linked})
    for entry, body in entries_with_bodies([kinds.EXPORTED.name], until):
        typed = {key_prefix(value) for value in search_terms.strings(body["filters"])}
        named = [account for account in accounts if typed & search_words(account)]
        if any(not Proposal.objects.filter(iban=account).exists() for account in named):
            eraser.add(entry["body"], formats.BODY, about=entry["subject"])


def add_proposals(eraser: Eraser, ids: Collection[str]) -> set[str]:
    """Returns the accounts of their payees."""
    eraser.proposals.update(ids)
    contents = eraser.tx.contents
    entries = [orjson.loads(raw) for raw in Entry.objects.filter(subject__in=ids).values_list("raw", flat=True)]
    contents.fetch(entry["body"] for entry in entries)
    documents: dict[str, list[JSON]] = {id: [] for id in ids}
    for entry in entries:
        id, name = entry["subject"], entry["kind"]
        if name not in log_verifier.ESSENTIAL:
            if "reference" in kinds.KINDS[name].keys:
                _add_tool_result(eraser, eraser.read(entry["body"]).get("reference", ""), about=id)
            if not kinds.KINDS[name].keys <= _IMPERSONAL_KEYS:
                eraser.add(entry["body"], formats.BODY, about=id)
            continue
        for digest, format in content_reader.referenced_by_entry(name, eraser.read(entry["body"])):
            if format == formats.SIGNATURE:
                _add_signature(eraser, digest, about=id)
                continue
            eraser.add(digest, format, about=id)
            if format == formats.DOCUMENT and (document := eraser.read(digest)):
                documents[id].append(document)
                eraser.add(document["claims"], formats.CLAIMS, about=id)
    attachments.erase(eraser, documents)
    runs.erase(eraser, orphaned_ids("run", eraser.proposals))

    payments = [actions.payment_of(document) for revisions in documents.values() for document in revisions]
    accounts = {payment.account for payment in payments if payment and payment.account}
    _erase_copies(eraser.tx, ids, accounts)
    return accounts


def _add_tool_result(eraser: Eraser, reference: str, *, about: str) -> None:
    if re.fullmatch(canonical.DIGEST_PATTERN, reference):
        contents = Contents()  # not the transaction's, which would keep them all in memory
        contents.fetch([reference])
        if results.is_result_of(about, contents.found.get(reference, b"")):
            eraser.add(reference, formats.TOOL_RESULT, about=about)


def _add_signature(eraser: Eraser, digest: str, *, about: str) -> None:
    """One that was made in the browser's payment dialog holds the payee's name and account, so it has to go."""
    if signature := eraser.read(digest):
        _add_comment(eraser, orjson.loads(signature["statement"]), about=about)
        if payment_dialog.was_used(signature["credential"]):
            eraser.add(digest, formats.SIGNATURE, about=about)


def _add_comment(eraser: Eraser, statement: JSON, *, about: str) -> None:
    """A comment on several proposals goes with the last of them."""
    if statement["comment"]:
        others = [item["fingerprint"] for item in statement["items"] if item["proposal"] not in eraser.proposals]
        if len(content.erasures(others)) == len(others):
            eraser.add(statement["comment"], formats.COMMENT, about=about)


def _erase_copies(tx: ProposalTransaction, ids: Collection[str], accounts: Collection[str]) -> None:
    """Clears the text in other tables. The amount and keyed digests stay, for budgets, totals and duplicates."""
    for proposal in tx.lock(ids).values():
        account = payees.erased_account(proposal.iban) if proposal.iban in accounts else proposal.iban
        tx.edit(proposal, summary=ERASED, iban=account, cause="", reference="")
    tx.flush()
    tx.totals.save()
    totals.prune(total_seals.read(key for account in accounts for key in totals.keys_naming(account)), tx.now)
    Revision.objects.filter(proposal__in=ids).update(summary=ERASED)
    erase_text(ids)
    queries.erase_terms(ids, keeping=search_terms.KEPT_AFTER_ERASURE)
