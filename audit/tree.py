"""The log's Merkle tree, as stored: gives committed entries their places, and reads proofs."""

import hmac
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from audit import alarms, log, sql
from audit.proof import merkle
from audit.proof.merkle import HASH_SIZE, Span

SUBJECT = "log"
_TRANSACTIONS_AT_ONCE = 2000
_LEAVES_AT_ONCE = 50_000


def size() -> int:
    [(count,)] = sql.rows("SELECT coalesce(max(index) + 1, 0) FROM audit_leaf")
    return int(count)


def has_pending() -> bool:
    return bool(sql.rows("SELECT 1 FROM audit_pending LIMIT 1"))


def frontier(size: int) -> merkle.Frontier:
    nodes = merkle.nodes_of((0, size))
    hashes = _read(nodes)
    return merkle.Frontier(size, [hashes[node] for node in nodes])


def hashes_of(spans: Sequence[Span]) -> list[bytes]:
    parts = [merkle.nodes_of(span) for span in spans]
    hashes = _read([node for nodes in parts for node in nodes])
    return [merkle.fold([hashes[node] for node in nodes]) for nodes in parts]


def leaf_hashes(start: int, end: int) -> Iterator[bytes]:
    """One after the other, in pieces."""
    for first in range(start, end, _LEAVES_AT_ONCE):
        [(hashes,)] = sql.rows(
            f"SELECT string_agg(substr(hashes, 1, {HASH_SIZE}), '' ORDER BY index) FROM audit_leaf"
            " WHERE index >= %s AND index < %s",
            first,
            min(first + _LEAVES_AT_ONCE, end),
        )
        yield hashes


def append_pending(edge: merkle.Frontier) -> None:
    """Appends waiting entries at `edge`. The caller holds the sequencer's lock."""
    _append(edge, _take_waiting(_TRANSACTIONS_AT_ONCE))


def restore_leaves(edge: merkle.Frontier, leaves: Iterable[bytes]) -> None:
    """Appends leaves that were signed before a restore. A leaf whose entry is lost gets a negative entry id."""
    waiting = {leaf: entry for entry, leaf in _take_waiting(None)}
    found = ((waiting.pop(leaf, -index), leaf) for index, leaf in enumerate(leaves, edge.size + 1))
    while some := list(islice(found, _LEAVES_AT_ONCE)):
        _append(edge, some)
    _append(edge, [(entry, leaf) for leaf, entry in waiting.items()])


def _take_waiting(most: int | None) -> list[tuple[int, bytes]]:
    waiting = sql.rows(
        "DELETE FROM audit_pending WHERE id = ANY(ARRAY(SELECT id FROM audit_pending ORDER BY id LIMIT %s))"
        " RETURNING id, entries, hashes, seal",
        most,
    )
    found = []
    for _, entries, hashes, seal in sorted(waiting):
        if hmac.compare_digest(seal.encode(), log.seal_of(hashes).encode()):
            found += [(int(id), hashes[n * HASH_SIZE : (n + 1) * HASH_SIZE]) for n, id in enumerate(entries.split())]
        else:
            alarms.raise_alarm(SUBJECT, f"entries {entries[:100]} were not written by the console")
    return found


def _append(edge: merkle.Frontier, found: list[tuple[int, bytes]]) -> None:
    leaves = [{"index": edge.size, "entry_id": entry, "hashes": b"".join(edge.append(leaf))} for entry, leaf in found]
    sql.rows("INSERT INTO audit_leaf SELECT * FROM json_populate_recordset(NULL::audit_leaf, %s)", sql.as_json(leaves))


def _read(nodes: Sequence[merkle.Node]) -> dict[merkle.Node, bytes]:
    last_leaf = {(level, index): ((index + 1) << level) - 1 for level, index in nodes}
    stored = dict(
        sql.rows(
            "SELECT index, hashes FROM audit_leaf WHERE index = ANY(%s::bigint[])",
            list({*last_leaf.values()}),
        )
    )
    if missing := set(last_leaf.values()) - stored.keys():
        raise alarms.Tampered(SUBJECT, f"leaf {min(missing)} of the log is gone")
    return {node: stored[leaf][node[0] * HASH_SIZE :][:HASH_SIZE] for node, leaf in last_leaf.items()}
