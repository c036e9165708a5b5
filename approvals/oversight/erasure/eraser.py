"""The one place where stored content is deleted. Each deletion is logged."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import datetime
from itertools import islice

import orjson

from approvals.oversight import indexing
from approvals.oversight.audit_package import jobs as audit_packages
from approvals.proposals.transaction import ProposalTransaction
from audit import content, sql
from audit.content import Contents
from audit.models import Content, Entry, Erasure
from audit.proof import canonical, kinds
from audit.proof.canonical import JSON

ORDER, RETENTION, UNATTACHED = "order", "retention", "unattached"  # the grounds

_BATCH_SIZE = 1000
REFUSALS = [name for name in kinds.KINDS if name.startswith("refusal.")]


def whole_words(phrases: Collection[str]) -> re.Pattern[str]:
    """Finds any of them as whole words, whatever the case."""
    return re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, phrases)) or '(?!)'})(?!\w)", re.IGNORECASE)


class Eraser:
    """Collects digests with `add`, and deletes their content with `finish`."""

    def __init__(self, tx: ProposalTransaction) -> None:
        self.tx = tx
        self.proposals: set[str] = set()
        self.people: set[str] = set()
        self._to_erase: dict[str, tuple[str, str]] = {}
        sql.lock(indexing.LOCK)  # or else the indexer could store what it read just before the erasure

    def read(self, digest: str) -> JSON:
        """Empty if it was erased before."""
        try:
            return self.tx.contents.json(digest, of=digest)
        except content.Erased:
            return {}

    def add(self, digest: str, format: str, *, about: str) -> None:
        self._to_erase.setdefault(digest, (format, about))

    def finish(self, *, actor: str, ground: str) -> None:
        keys = [canonical.digest_bytes(digest) for digest in self._to_erase]
        stored = Content.objects.filter(digest__in=keys)
        digests, now = {f"sha256:{key.hex()}" for key in stored.values_list("digest", flat=True)}, self.tx.now
        by_subject: defaultdict[str, list[str]] = defaultdict(list)
        erasures = []
        for digest in sorted(digests):
            format, about = self._to_erase[digest]
            by_subject[about].append(digest)
            erasures.append(Erasure(digest=digest, format=format, about=about, erased_at=now))
            erasures[-1].reseal()
        Erasure.objects.bulk_create(erasures, ignore_conflicts=True)  # a file can be uploaded and erased again
        stored.delete()
        for subject, erased in by_subject.items():
            self.tx.record(kinds.ERASED, actor=actor, subject=subject, ground=ground, digests=erased)
        audit_packages.discard_on_erasure(self.proposals, self.people)
        content.erasing.send(Eraser, proposals=self.proposals, people=self.people, digests=digests)


def entries_with_bodies(named: Collection[str], until: datetime) -> Iterator[tuple[JSON, JSON]]:
    """The entries of these kinds whose bodies are not erased, each with its body."""
    raws = Entry.objects.filter(kind__in=named, time__lte=until).values_list("raw", flat=True).iterator(_BATCH_SIZE)
    while entries := [orjson.loads(raw) for raw in islice(raws, _BATCH_SIZE)]:
        contents = Contents()
        contents.fetch(entry["body"] for entry in entries)
        for entry in entries:
            if entry["body"] in contents.found:
                yield entry, orjson.loads(contents.found[entry["body"]])
