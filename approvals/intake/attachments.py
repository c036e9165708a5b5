"""Files that go with a proposal. The document holds their digests, so they are inside the fingerprint."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta

from django.db.models import Min, Sum
from django.utils import timezone

from approvals.core import exceptions, rate_limits, text
from approvals.identity import directory, people
from approvals.intake.models import Attachment
from audit import sql
from audit.log import Transaction
from audit.proof import kinds
from audit.proof.canonical import JSON
from audit.seals import intact

MAX_BYTES = 25 * 2**20
MAX_REQUEST_BYTES = MAX_BYTES + 2**16  # with its multipart wrapping
UNATTACHED_KEPT_FOR = timedelta(days=7)
ID_PATTERN = r"^attachment-[0-9a-f]{16}$"
_QUOTA_PERIOD = timedelta(days=1)
_TIME_TO_SUBMIT = timedelta(hours=1)
_MEDIA_TYPE = re.compile(r"[a-z0-9.+-]{1,60}/[a-z0-9.+-]{1,100}")


def too_large() -> exceptions.TooLarge:
    return exceptions.TooLarge("too_large", f"An attachment can be at most 25 MB ({MAX_BYTES:,} bytes).")


def upload(raw: bytes, *, actor: str, name: str, media_type: str) -> Attachment:
    """The same file under the same name keeps its id, so that a script that is run again submits the same body."""
    if len(raw) > MAX_BYTES:
        raise too_large()
    if not raw:
        raise exceptions.InvalidInput((("file",), "The file is empty."))
    if not _MEDIA_TYPE.fullmatch(media_type := media_type.lower()):
        media_type = "application/octet-stream"
    name = text.escape_hidden(name)
    rate_limits.UPLOADS.spend(actor)
    agent = directory.current().agents.get(actor)
    with Transaction() as tx:
        digest = tx.store(raw)
        sql.lock(f"uploads {actor}", lock_name(digest))
        same = Attachment.objects.filter(uploader=actor, digest=digest, name=name, media_type=media_type)
        if earlier := intact(same.order_by("uploaded_at", "id")[:1]):
            same.filter(remove_at__isnull=False).update(remove_at=tx.now + UNATTACHED_KEPT_FOR)
            return earlier[0]
        if agent and agent.upload_mb_a_day:
            _check_quota(actor, agent.upload_mb_a_day, len(raw), tx.now)
        attachment = Attachment.objects.create(
            id=people.new_id("attachment"),
            uploader=actor,
            name=name,
            media_type=media_type,
            size=len(raw),
            digest=digest,
            uploaded_at=tx.now,
            remove_at=tx.now + UNATTACHED_KEPT_FOR,
        )
        tx.record(kinds.UPLOADED, actor=actor, subject=attachment.id, **_description(attachment))
    return attachment


def lock_name(digest: str) -> str:
    """Held while a file's bytes are stored or removed, as several uploads may share them."""
    return f"upload {digest}"


def _check_quota(agent: str, megabytes: int, size: int, now: datetime) -> None:
    recent = Attachment.objects.filter(uploader=agent, uploaded_at__gt=now - _QUOTA_PERIOD)
    used = recent.aggregate(size=Sum("size", default=0), since=Min("uploaded_at"))
    detail = f"You may upload {megabytes:,} MB in 24 hours. An administrator can raise that."
    if size > megabytes * 2**20:
        raise exceptions.TooLarge("too_large", detail)
    if used["size"] + size > megabytes * 2**20:
        wait = used["since"] + _QUOTA_PERIOD - now
        raise exceptions.TooManyRequests("upload_quota", detail, retry_after=int(wait.total_seconds()) + 1)


def describe(ids: Sequence[str], *, actor: str) -> list[JSON]:
    """What a document says of these attachments. None is removed while that document is being submitted."""
    if not ids:
        return []
    named, soon = Attachment.objects.filter(id__in=ids, uploader=actor), timezone.now() + _TIME_TO_SUBMIT
    named.filter(remove_at__lt=soon).update(remove_at=soon)
    own = {file.id: file for file in intact(named)}
    for number, id in enumerate(ids):
        if id not in own:
            days = UNATTACHED_KEPT_FOR.days
            message = f"You have no attachment with this id. One that no proposal names is removed after {days} days."
            raise exceptions.InvalidInput((("attachments", number), message))
    return [_description(own[id]) for id in ids]


def _description(file: Attachment) -> JSON:
    return {"name": file.name, "media_type": file.media_type, "size": file.size, "digest": file.digest}
