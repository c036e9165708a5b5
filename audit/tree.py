"""The log's Merkle tree, as stored: gives committed entries their places, and reads proofs."""

import hmac
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from audit import alarms, log, queries
from audit.proof import merkle
from audit.proof.merkle import HASH_SIZE, Span

SUBJECT = "log"
_TRANSACTION_BATCH_SIZE = 2000
_LEAF_BATCH_SIZE = 50_000


def size() -> int:
    return queries.tree_size()


def has_pending() -> bool:
    return queries.has_pending()


def frontier(size: int) -> merkle.Frontier:
    nodes = merkle.nodes_of((0, size))
    hashes = _read(nodes)
    return merkle.Frontier(size, [hashes[node] for node in nodes])


def hashes_of(spans: Sequence[Span]) -> list[bytes]:
    parts = [merkle.nodes_of(span) for span in spans]
    hashes = _read([node for nodes in parts for node in nodes])
    return [merkle.fold([hashes[node] for node in nodes]) for nodes in parts]


def leaf_hashes(start: int, end: int) -> Iterator[bytes]:
    """The leaves' hashes in order, joined in batches."""
    for first in range(start, end, _LEAF_BATCH_SIZE):
        yield queries.joined_leaf_hashes(first, min(first + _LEAF_BATCH_SIZE, end))


def append_pending(edge: merkle.Frontier) -> None:
    """Appends pending entries at `edge`. The caller holds the sequencer's lock."""
    _append(edge, _take_pending(_TRANSACTION_BATCH_SIZE))


def restore_leaves(edge: merkle.Frontier, leaves: Iterable[bytes]) -> None:
    """Appends leaves that were signed before a restore. A leaf whose entry is lost gets a negative entry id."""
    pending = {leaf: entry for entry, leaf in _take_pending(None)}
    found = ((pending.pop(leaf, -index), leaf) for index, leaf in enumerate(leaves, edge.size + 1))
    while batch := list(islice(found, _LEAF_BATCH_SIZE)):
        _append(edge, batch)
    _append(edge, [(entry, leaf) for leaf, entry in pending.items()])


def _take_pending(limit: int | None) -> list[tuple[int, bytes]]:
    found = []
    for _, entries, hashes, seal in queries.take_pending(limit):
        if hmac.compare_digest(seal.encode(), log.seal_of(hashes).encode()):
            found += [(int(id), hashes[n * HASH_SIZE : (n + 1) * HASH_SIZE]) for n, id in enumerate(entries.split())]
        else:
            alarms.raise_alarm(SUBJECT, f"entries {entries[:100]} were not written by the console")
    return found


def _append(edge: merkle.Frontier, found: list[tuple[int, bytes]]) -> None:
    leaves = [{"index": edge.size, "entry_id": entry, "hashes": b"".join(edge.append(leaf))} for entry, leaf in found]
    queries.insert_leaves(leaves)


def _read(nodes: Sequence[merkle.Node]) -> dict[merkle.Node, bytes]:
    last_leaf = {(level, index): ((index + 1) << level) - 1 for level, index in nodes}
    stored = queries.subtree_hashes(set(last_leaf.values()))
    if missing := set(last_leaf.values()) - stored.keys():
        raise alarms.Tampered(SUBJECT, f"leaf {min(missing)} of the log is gone")
    return {node: stored[leaf][node[0] * HASH_SIZE :][:HASH_SIZE] for node, leaf in last_leaf.items()}
