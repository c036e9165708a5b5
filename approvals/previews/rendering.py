"""Has attachments drawn, each by a confined process of its own, and keeps the pictures."""

import hmac
import logging
from collections.abc import Iterable, Iterator
from datetime import timedelta

import pydantic
from django.db import transaction
from django.utils import timezone

from approvals.core import confinement
from approvals.previews import queries, renderer
from approvals.previews.models import Page, Preview
from audit import alarms, keys
from audit.content import Contents
from audit.proof import canonical

logger = logging.getLogger(__name__)

MEDIA_TYPE = "image/webp"
SECONDS = 20
MEMORY = 768 * 2**20
_FONTS = ("/usr/share/fonts", "/usr/local/share/fonts")  # for a PDF that does not embed its own
_MAX_ATTEMPTS = 3  # that were cut short by the worker's own end
_MAX_QUEUED = 16


class _Page(pydantic.BaseModel):
    size: tuple[pydantic.PositiveInt, pydantic.PositiveInt]
    image: pydantic.Base64Bytes


class _RendererOutput(pydantic.BaseModel):
    length: int = pydantic.Field(0, ge=0, lt=2**31)
    pages: list[_Page] = pydantic.Field([], max_length=renderer.MAX_PAGES)


def due_digests() -> list[str]:
    return queries.due_digests(timezone.now(), _MAX_QUEUED)


def render(digest: str) -> None:
    now = timezone.now()
    if not (attempts := queries.begin_attempt(digest, now, retry_at=now + timedelta(seconds=2 * SECONDS))):
        return
    contents = Contents()
    contents.fetch([digest])
    drawn = _draw(contents.found[digest]) if contents.found and attempts <= _MAX_ATTEMPTS else _RendererOutput()
    with transaction.atomic():
        sizes = [page.size for page in drawn.pages]
        if Preview.objects.filter(digest=digest).update(due_at=None, length=drawn.length, sizes=sizes):
            pages = [
                Page(preview_id=digest, number=number, image=page.image, seal=_seal(digest, number, page.image))
                for number, page in enumerate(drawn.pages, 1)
            ]
            Page.objects.bulk_create(pages, ignore_conflicts=True)


def _draw(raw: bytes) -> _RendererOutput:
    try:
        output = confinement.run(renderer.__file__, raw, seconds=SECONDS, memory=MEMORY, readable=_FONTS)
        return _RendererOutput.model_validate_json(output)
    except confinement.Unavailable as error:
        logger.warning("An attachment gets no preview. %s", error)
        return _RendererOutput()
    except confinement.Failed, pydantic.ValidationError:
        return _RendererOutput()


def for_attachments(digests: Iterable[str]) -> dict[str, Preview]:
    return Preview.objects.in_bulk(list(digests))


def image(digest: str, number: int) -> bytes | None:
    if not (preview := for_attachments([digest]).get(digest)) or not 0 < number <= len(preview.sizes):
        return None
    page = Page.objects.filter(preview=digest, number=number).first()
    if not page or not _is_intact(page):
        raise alarms.Tampered(digest, "the preview of an attachment was changed outside the console")
    return bytes(page.image)


def reseal(secret: bytes) -> Iterator[bool]:
    """Moves each page's seal to a new secret, and says of each whether it was intact. A broken one is left."""
    for page in Page.objects.iterator(20):
        if intact := _is_intact(page):
            with keys.sealing_with(secret):
                page.seal = _seal(page.preview_id, page.number, bytes(page.image))
            page.save(update_fields=["seal"])
        yield intact


def _is_intact(page: Page) -> bool:
    return hmac.compare_digest(page.seal.encode(), _seal(page.preview_id, page.number, bytes(page.image)).encode())


def _seal(digest: str, number: int, image: bytes) -> str:
    return keys.mac("preview", digest, number, canonical.digest(image))
