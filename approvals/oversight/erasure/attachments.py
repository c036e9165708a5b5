"""Erases attachments. One upload, and one file under many names, may serve several proposals."""

from collections.abc import Iterator, Mapping
from itertools import batched

import orjson
from django.db.models import BinaryField
from django.db.models.functions import Substr
from django.utils import timezone

from approvals.execution.models import BankReport, SepaFile
from approvals.intake import attachments
from approvals.intake.models import Attachment
from approvals.oversight import holds, index_batch
from approvals.oversight.erasure.eraser import UNATTACHED, Eraser
from approvals.oversight.models import ProposalAttachment
from approvals.oversight.queries import index as queries
from approvals.proposals.transaction import ProposalTransaction
from audit import sql
from audit.models import Content, Entry
from audit.proof import canonical, formats, kinds
from audit.proof.canonical import JSON
from audit.seals import intact

_BATCH_SIZE = 100  # nothing else changes while a batch is removed
_RECORD_FORMATS = {formats.BODY, *formats.KEYS} - {formats.BUNDLE, formats.BUNDLE_V2, formats.EXPORT, formats.EXPORT_V2}


def erase(eraser: Eraser, documents: Mapping[str, list[JSON]]) -> None:
    """Takes the documents of each proposal that is being erased."""
    uploads = {
        index_batch.upload_key(document["proposer"], file): (file["digest"], id)
        for id, revisions in documents.items()
        for document in revisions
        for file in document["attachments"]
    }
    if not uploads:
        return
    about = dict(uploads.values())
    ProposalAttachment.objects.filter(digest__in=about, proposal__in=documents).delete()
    needed = {*ProposalAttachment.objects.filter(digest__in=about).values_list("digest", "upload")}
    needed.update(_not_yet_indexed(eraser))
    unneeded = about.keys() - {digest for digest, _ in needed}

    for upload in Attachment.objects.filter(digest__in=about):
        key = index_batch.upload_key(upload.uploader, {"name": upload.name, "digest": upload.digest})
        if upload.digest in unneeded or (key in uploads and (upload.digest, key) not in needed):
            for raw in Entry.objects.filter(subject=upload.id).values_list("raw", flat=True):
                eraser.add(orjson.loads(raw)["body"], formats.BODY, about=about[upload.digest])
            upload.delete()
    for digest in unneeded:
        if not _is_part_of_the_record(digest):
            eraser.add(digest, "", about=about[digest])


def remove_unattached() -> None:
    """Removes the uploads that no proposal named in time."""
    due = Attachment.objects.filter(remove_at__lte=timezone.now())
    in_proposals = ProposalAttachment.objects.values("digest")
    due.filter(digest__in=in_proposals).update(remove_at=None)
    held = holds.held(due.values_list("uploader", flat=True).distinct())
    for ids in batched(due.exclude(uploader__in=held).values_list("id", flat=True), _BATCH_SIZE, strict=False):
        with ProposalTransaction(changes_authority=True) as tx:
            eraser = Eraser(tx)
            uploads = intact(due.filter(id__in=ids).select_for_update())
            digests = {upload.digest for upload in uploads}
            sql.lock(*map(attachments.lock_name, digests))
            attached = {*in_proposals.filter(digest__in=digests).values_list("digest", flat=True)}
            attached.update(digest for digest, _ in _not_yet_indexed(eraser))
            held = holds.held(upload.uploader for upload in uploads)
            for upload in uploads:
                if upload.digest not in attached and upload.uploader not in held:
                    _remove(eraser, upload)
            eraser.finish(actor=kinds.WORKER, ground=UNATTACHED)


def _remove(eraser: Eraser, upload: Attachment) -> None:
    id, digest = upload.id, upload.digest
    upload.delete()
    for raw in Entry.objects.filter(subject=id, kind=kinds.UPLOADED.name).values_list("raw", flat=True):
        eraser.add(orjson.loads(raw)["body"], formats.BODY, about=id)  # no later erasure would find the file's name
    if not Attachment.objects.filter(digest=digest).exists() and not _is_part_of_the_record(digest):
        eraser.add(digest, "", about=id)


def _not_yet_indexed(eraser: Eraser) -> Iterator[tuple[str, str]]:
    """The digest and upload key of each attachment of other proposals that the index has yet to reach."""
    for raw in queries.entries_from(queries.size_with_attachments(), index_batch.SUBMISSIONS):
        entry = orjson.loads(raw)
        if entry["subject"] not in eraser.proposals:
            for file in eraser.read(eraser.read(entry["body"])["fingerprint"]).get("attachments", ()):
                yield file["digest"], index_batch.upload_key(entry["actor"], file)


def _is_part_of_the_record(digest: str) -> bool:
    """An agent could attach the very bytes of a signature or a bank's file, which would then go with its proposal."""
    reports = BankReport.objects.filter(id=digest.removeprefix("sha256:"))
    if reports.exists() or SepaFile.objects.filter(digest=digest).exists():
        return True
    stored = Content.objects.filter(digest=canonical.digest_bytes(digest))
    json_objects = stored.alias(first_byte=Substr("raw", 1, 1, output_field=BinaryField())).filter(first_byte=b"{")
    for raw in json_objects.values_list("raw", flat=True):
        try:
            return str(orjson.loads(raw).get("format")) in _RECORD_FORMATS
        except orjson.JSONDecodeError:
            pass
    return False
