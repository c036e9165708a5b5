"""Erases attachments. One upload, and one file under many names, may serve several proposals."""

from collections.abc import Iterator, Mapping
from itertools import batched

import orjson
from django.utils import timezone

from approvals.execution.models import BankReport, SepaFile
from approvals.intake import attachments
from approvals.intake.models import Attachment
from approvals.oversight import cases, holds, indexing
from approvals.oversight.models import Enclosure
from approvals.oversight.shredder import UNATTACHED, Shredder
from approvals.proposals.change import Change
from audit import sql
from audit.models import Entry
from audit.proof import canonical, formats, kinds
from audit.proof.canonical import JSON
from audit.seals import intact

_AT_ONCE = 100  # nothing else changes while a batch is removed
_RECORDED = {formats.BODY, *formats.KEYS} - {formats.BUNDLE, formats.EXPORT}


def erase(shredder: Shredder, documents: Mapping[str, list[JSON]]) -> None:
    """Takes the documents of each proposal that is being erased."""
    ours = {
        cases.upload_key(document["proposer"], file): (file["digest"], id)
        for id, revisions in documents.items()
        for document in revisions
        for file in document["attachments"]
    }
    if not ours:
        return
    about = dict(ours.values())
    Enclosure.objects.filter(digest__in=about, proposal__in=documents).delete()
    needed = {*Enclosure.objects.filter(digest__in=about).values_list("digest", "upload")}
    needed.update(_not_yet_indexed(shredder))
    unneeded = about.keys() - {digest for digest, _ in needed}

    for upload in Attachment.objects.filter(digest__in=about):
        key = cases.upload_key(upload.uploader, {"name": upload.name, "digest": upload.digest})
        if upload.digest in unneeded or (key in ours and (upload.digest, key) not in needed):
            for raw in Entry.objects.filter(subject=upload.id).values_list("raw", flat=True):
                shredder.doom(orjson.loads(raw)["body"], formats.BODY, about=about[upload.digest])
            upload.delete()
    for digest in unneeded:
        if not _is_part_of_the_record(digest):
            shredder.doom(digest, "", about=about[digest])


def remove_unattached() -> None:
    """Removes the uploads that no proposal named in time."""
    due = Attachment.objects.filter(remove_at__lte=timezone.now())
    enclosed = Enclosure.objects.values("digest")
    due.filter(digest__in=enclosed).update(remove_at=None)
    held = holds.held(due.values_list("uploader", flat=True).distinct())
    for ids in batched(due.exclude(uploader__in=held).values_list("id", flat=True), _AT_ONCE, strict=False):
        with Change(amends=True) as change:
            shredder = Shredder(change)
            uploads = intact(due.filter(id__in=ids).select_for_update())
            digests = {upload.digest for upload in uploads}
            sql.lock(*map(attachments.lock_name, digests))
            attached = {*enclosed.filter(digest__in=digests).values_list("digest", flat=True)}
            attached.update(digest for digest, _ in _not_yet_indexed(shredder))
            held = holds.held(upload.uploader for upload in uploads)
            for upload in uploads:
                if upload.digest not in attached and upload.uploader not in held:
                    _remove(shredder, upload)
            shredder.finish(actor=kinds.WORKER, ground=UNATTACHED)


def _remove(shredder: Shredder, upload: Attachment) -> None:
    id, digest = upload.id, upload.digest
    upload.delete()
    for raw in Entry.objects.filter(subject=id, kind=kinds.UPLOADED.name).values_list("raw", flat=True):
        shredder.doom(orjson.loads(raw)["body"], formats.BODY, about=id)  # no later erasure would find the file's name
    if not Attachment.objects.filter(digest=digest).exists() and not _is_part_of_the_record(digest):
        shredder.doom(digest, "", about=id)


def _not_yet_indexed(shredder: Shredder) -> Iterator[tuple[str, str]]:
    for (raw,) in sql.rows(
        "SELECT raw FROM audit_entry WHERE kind = ANY(%s) AND id = ANY(ARRAY("
        " SELECT entry_id FROM audit_leaf WHERE index >= %s"
        " UNION ALL SELECT unnest(string_to_array(entries, ' '))::bigint FROM audit_pending))",
        list(cases.FILING),
        indexing.size(),
    ):
        entry = orjson.loads(raw)
        if entry["subject"] not in shredder.proposals:
            for file in shredder.read(shredder.read(entry["body"])["fingerprint"]).get("attachments", ()):
                yield file["digest"], cases.upload_key(entry["actor"], file)


def _is_part_of_the_record(digest: str) -> bool:
    """An agent could attach the very bytes of a signature or a bank's file, which would then go with its proposal."""
    reports = BankReport.objects.filter(id=digest.removeprefix("sha256:"))
    if reports.exists() or SepaFile.objects.filter(digest=digest).exists():
        return True
    for (raw,) in sql.rows(
        "SELECT raw FROM audit_content WHERE digest = %b AND substring(raw FOR 1) = '{'", canonical.digest_bytes(digest)
    ):
        try:
            return str(orjson.loads(raw).get("format")) in _RECORDED
        except orjson.JSONDecodeError:
            pass
    return False
