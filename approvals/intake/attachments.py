"""Files that go with a proposal. The document holds their digests, so they are inside the fingerprint."""

import re
from collections.abc import Sequence

from approvals import refusals, text
from approvals.identity import people
from approvals.intake.models import Attachment
from approvals.operations import rates
from audit.log import Transaction
from audit.proof import kinds
from audit.proof.canonical import JSON
from audit.seals import intact

MAX_BYTES = 25 * 2**20
MAX_REQUEST_BYTES = MAX_BYTES + 2**16  # with its multipart wrapping
ID_PATTERN = r"^attachment-[0-9a-f]{16}$"
_MEDIA_TYPE = re.compile(r"[a-z0-9.+-]{1,60}/[a-z0-9.+-]{1,100}")


def too_large() -> refusals.TooLarge:
    return refusals.TooLarge("too_large", f"An attachment can be at most 25 MB ({MAX_BYTES:,} bytes).")


def upload(raw: bytes, *, actor: str, name: str, media_type: str) -> Attachment:
    if len(raw) > MAX_BYTES:
        raise too_large()
    if not raw:
        raise refusals.Invalid((("file",), "The file is empty."))
    if not _MEDIA_TYPE.fullmatch(media_type := media_type.lower()):
        media_type = "application/octet-stream"
    rates.UPLOADS.spend(actor)
    with Transaction() as log:
        attachment = Attachment.objects.create(
            id=people.new_id("attachment"),
            uploader=actor,
            name=text.visible(name),
            media_type=media_type,
            size=len(raw),
            digest=log.keep(raw),
        )
        log.record(kinds.UPLOADED, actor=actor, subject=attachment.id, **_described(attachment))
    return attachment


def describe(ids: Sequence[str], *, actor: str) -> list[JSON]:
    """What a document says of these attachments."""
    own = {file.id: file for file in intact(Attachment.objects.filter(id__in=ids, uploader=actor))} if ids else {}
    for number, id in enumerate(ids):
        if id not in own:
            raise refusals.Invalid((("attachments", number), "You have uploaded no attachment with this id."))
    return [_described(own[id]) for id in ids]


def _described(file: Attachment) -> JSON:
    return {"name": file.name, "media_type": file.media_type, "size": file.size, "digest": file.digest}
