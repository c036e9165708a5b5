"""Asks for audit packages, makes them in the worker, hands them out and removes them."""

import hashlib
import logging
import secrets
import time
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta
from functools import partial
from tempfile import TemporaryFile
from typing import IO, Any

from django.db import connections, transaction
from django.db.models import Max, Min, Q, QuerySet
from django.utils import timezone

from approvals.core import disk_space, exceptions
from approvals.oversight import exports
from approvals.oversight.audit_package import contents
from approvals.oversight.models import AuditPackage, AuditPackagePart
from approvals.proposals.models import Proposal
from audit import alarms, log, sql

logger = logging.getLogger(__name__)

State = AuditPackage.State

KEPT_FOR = timedelta(days=7)
MAX_KEPT = 10
MAX_SAMPLE_SIZE = 1000

_PRESUMED_DEAD_AFTER = timedelta(minutes=10)
_MAX_ATTEMPTS = 3
_PART_BYTES = 2**20
_SECONDS_BETWEEN_REPORTS = 1


class _Abandoned(Exception):
    """The package was removed, or another worker has taken it over."""


def request(*, actor: str, first: date, last: date, seed: str, sample_size: int, with_log: bool) -> AuditPackage:
    """Each request is logged with its seed, so trying seeds until the sample suits shows in the log."""
    asked = {"first": first, "last": last, "seed": seed, "sample_size": sample_size, "with_log": with_log}
    with transaction.atomic():
        sql.lock("audit packages")
        if AuditPackage.objects.count() >= MAX_KEPT:
            raise exceptions.Conflict("too_many_packages", f"{MAX_KEPT} packages are kept at most. Remove one first.")
        exports.log_export("an audit package", {name: str(value) for name, value in asked.items()}, actor=actor)
        now = timezone.now()
        return AuditPackage.objects.create(
            id=secrets.token_hex(16), requested_by=actor, requested_at=now, active_at=now, **asked
        )


def download(id: str, *, actor: str) -> tuple[AuditPackage, Iterator[bytes]]:
    package = ready(id)
    exports.log_export("the file of an audit package", {"sha256": package.digest}, actor=actor)
    return package, _parts(package)


def ready(id: str) -> AuditPackage:
    if not (package := AuditPackage.objects.filter(id=id, state=State.READY).first()):
        raise exceptions.NotFound("not_found", "That package is not ready, or was removed.")
    return package


def _parts(package: AuditPackage) -> Iterator[bytes]:
    parts = AuditPackagePart.objects.filter(package=package, attempt=package.attempt)
    for number in range(-(-package.size // _PART_BYTES)):
        yield bytes(parts.get(number=number).raw)


def remove(id: str) -> None:
    AuditPackage.objects.filter(id=id).delete()


def remove_expired() -> None:
    AuditPackage.objects.filter(active_at__lt=timezone.now() - KEPT_FOR).delete()


def discard_on_erasure(proposals: Collection[str], people: Collection[str]) -> None:
    """A package is a copy, which must not outlive what it copies."""
    if not (proposals or people):
        return
    made = AuditPackage.objects.filter(state__in=[State.RUNNING, State.READY])
    if not people:
        span = Proposal.objects.filter(id__in=proposals).aggregate(start=Min("submitted_at"), end=Max("changed_at"))
        day = timedelta(days=1)  # whatever the time zone
        made = made.filter(Q(with_log=True) | Q(first__lte=span["end"] + day, last__gte=span["start"] - day))
    _fail(made, "Something in it was erased, so it was discarded. Ask for it again.")


def _fail(packages: QuerySet[AuditPackage], why: str) -> None:
    ids = list(packages.values_list("id", flat=True))
    packages.update(state=State.FAILED, detail=why)
    AuditPackagePart.objects.filter(package__in=ids).delete()


def due() -> QuerySet[AuditPackage]:
    is_lost = Q(state=State.RUNNING, active_at__lt=timezone.now() - _PRESUMED_DEAD_AFTER)
    return AuditPackage.objects.filter(Q(state=State.WAITING) | is_lost).order_by("requested_at")


def any_due() -> bool:
    return due().exists()


def make_due() -> None:
    _fail(due().filter(attempt__gte=_MAX_ATTEMPTS), "The worker stopped each time that it made this.")
    while package := _take_next():
        ours = AuditPackage.objects.filter(id=package.id, attempt=package.attempt, state=State.RUNNING)
        try:
            _make(package, ours)
        except _Abandoned:
            AuditPackagePart.objects.filter(package=package.id, attempt=package.attempt).delete()
        except alarms.Tampered as alarm:
            _fail(ours, f"An alarm was raised: {alarm}.")
        except Exception as error:
            logger.exception("An audit package could not be made")
            is_full = disk_space.is_out_of_space(error)
            _fail(ours, "A disk is full." if is_full else "It could not be made. The worker's log says why.")
        log.record_alarms()


@transaction.atomic
def _take_next() -> AuditPackage | None:
    if package := due().filter(attempt__lt=_MAX_ATTEMPTS).select_for_update(skip_locked=True).first():
        package.state, package.attempt, package.active_at = State.RUNNING, package.attempt + 1, timezone.now()
        package.save()
        AuditPackagePart.objects.filter(package=package).delete()
    return package


def _make(package: AuditPackage, ours: QuerySet[AuditPackage]) -> None:
    with TemporaryFile() as file, ThreadPoolExecutor(1) as thread:
        progress = _Progress(ours, thread)
        try:
            contents.write(package, file, progress.report)
            size, digest = _store(package, file, progress.report)
        finally:
            thread.submit(connections.close_all)
    if not ours.update(state=State.READY, detail="", size=size, digest=digest, active_at=timezone.now()):
        raise _Abandoned


def _store(package: AuditPackage, file: IO[bytes], report: contents.Report) -> tuple[int, str]:
    size, digest = file.tell(), hashlib.sha256()
    file.seek(0)
    for number, raw in enumerate(iter(partial(file.read, _PART_BYTES), b"")):
        report("Saving the file", number, size // _PART_BYTES + 1)
        AuditPackagePart.objects.create(package=package, attempt=package.attempt, number=number, raw=raw)
        digest.update(raw)
    return size, digest.hexdigest()


class _Progress:
    """Writes from another thread, and so another connection, as the log is read in one read-only transaction."""

    def __init__(self, ours: QuerySet[AuditPackage], thread: ThreadPoolExecutor) -> None:
        self._ours, self._thread, self._step, self._next_at = ours, thread, "", 0.0

    def report(self, step: str, done: int, total: int) -> None:
        if step != self._step or time.monotonic() >= self._next_at:
            self._step, self._next_at = step, time.monotonic() + _SECONDS_BETWEEN_REPORTS
            fields: dict[str, Any] = {"detail": step, "done": done, "total": total, "active_at": timezone.now()}
            if not self._thread.submit(self._ours.update, **fields).result():
                raise _Abandoned
