"""Collects entries and the content that they name, for a bundle or an export."""

from base64 import b64encode
from collections.abc import Callable, Collection, Iterable, Sequence

from django.db.models import Max

from audit import alarms, checkpoints, content, keys, queries, tree
from audit.content import Contents
from audit.models import Erasure, Pending
from audit.proof import kinds, merkle
from audit.proof.notes import Checkpoint

ContentRef = tuple[str, str]  # a digest, and the format of what it names


def current_checkpoint() -> tuple[str, Checkpoint]:
    """A checkpoint over all that was committed before this call."""
    newest = Pending.objects.aggregate(newest=Max("id", default=0))["newest"]
    while True:
        note = checkpoints.advance()
        if not Pending.objects.filter(id__lte=newest).exists():
            return note, Checkpoint.open(note, keys.log_signer().verifier_key)


def erased_since(size: int) -> bool:
    """Whether an erasure was committed that a checkpoint of this size does not cover."""
    return queries.has_entry_after(size, kinds.ERASED.name)


def inclusion_proofs(indexes: Sequence[int], size: int) -> list[list[str]]:
    paths = [merkle.inclusion_spans(index, size) for index in indexes]
    spans = list({span for path in paths for span in path})
    hashes = {span: b64encode(node).decode() for span, node in zip(spans, tree.hashes_of(spans), strict=True)}
    return [[hashes[span] for span in path] for path in paths]


class ContentCollector(Contents):
    """Content, and for each piece that is not there the reason why."""

    def __init__(self, subject: str) -> None:
        super().__init__()
        self._subject = subject
        self.erased: dict[str, Erasure] = {}

    def collect(self, digests: Iterable[str]) -> None:
        digests = set(digests)
        self.fetch(digests)
        missing = digests - self.found.keys()
        self.erased |= content.erasures(missing)
        if not missing <= self.erased.keys():
            raise alarms.Tampered(self._subject, "part of the record is missing or was altered")

    def collect_references(
        self, digests: Collection[str], references_of: Callable[[str], Iterable[ContentRef]]
    ) -> list[ContentRef]:
        """Collects these, and returns what those that were not erased refer to."""
        self.collect(digests)
        return [reference for digest in digests if digest in self.found for reference in references_of(digest)]
