"""Collects entries and the content that they name, for a bundle or an export."""

from base64 import b64encode
from collections.abc import Callable, Iterable, Sequence

from audit import alarms, checkpoints, content, keys, sql, tree
from audit.content import Contents
from audit.models import Erasure
from audit.proof import kinds, merkle
from audit.proof.notes import Checkpoint

ContentRef = tuple[str, str]  # a digest, and the format of what it names


def current_checkpoint() -> tuple[str, Checkpoint]:
    """A checkpoint over all that was committed before this call."""
    [(newest,)] = sql.rows("SELECT coalesce(max(id), 0) FROM audit_pending")
    while True:
        note = checkpoints.advance()
        if not sql.rows("SELECT 1 FROM audit_pending WHERE id <= %s LIMIT 1", newest):
            return note, Checkpoint.open(note, keys.log_signer().verifier_key)


def erased_since(size: int) -> bool:
    """Whether an erasure was committed that a checkpoint of this size does not cover."""
    return bool(
        sql.rows(
            "SELECT 1 FROM audit_entry WHERE kind = %s AND id = ANY(ARRAY("
            " SELECT entry_id FROM audit_leaf WHERE index >= %s"
            " UNION ALL SELECT unnest(string_to_array(entries, ' '))::bigint FROM audit_pending)) LIMIT 1",
            kinds.ERASED.name,
            size,
        )
    )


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

    def gather(self, digests: Iterable[str]) -> None:
        wanted = set(digests)
        self.fetch(wanted)
        self.erased |= content.erasures(missing := wanted - self.found.keys())
        if not missing <= self.erased.keys():
            raise alarms.Tampered(self._subject, "part of the record is missing or was altered")

    def onward(self, digests: Iterable[str], names: Callable[[str], Iterable[ContentRef]]) -> list[ContentRef]:
        """Gathers these, and returns what those that are still there name in turn."""
        self.gather(wanted := list(digests))
        return [named for digest in wanted if digest in self.found for named in names(digest)]
