"""The log's Merkle tree, as stored: gives committed entries their places, and reads proofs."""

import hmac
from collections.abc import Sequence

from audit import alarms, log, sql
from audit.proof import merkle
from audit.proof.merkle import HASH_SIZE, Span

SUBJECT = "log"
_TRANSACTIONS_AT_ONCE = 2000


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


def grow(edge: merkle.Frontier) -> None:
    """Appends waiting entries at `edge`. The caller holds the sequencer's lock."""
    waiting = sql.rows(
        "DELETE FROM audit_pending WHERE id = ANY(ARRAY(SELECT id FROM audit_pending ORDER BY id LIMIT %s))"
        " RETURNING id, entries, hashes, seal",
        _TRANSACTIONS_AT_ONCE,
    )
    leaves = []
    for _, entries, hashes, seal in sorted(waiting):
        if not hmac.compare_digest(seal.encode(), log.seal_of(hashes).encode()):
            alarms.notice(SUBJECT, f"entries {entries[:100]} were not written by the console")
            continue
        for number, entry in enumerate(entries.split()):
            index = edge.size
            completed = edge.append(hashes[number * HASH_SIZE : (number + 1) * HASH_SIZE])
            leaves.append({"index": index, "entry_id": entry, "hashes": b"".join(completed)})
    sql.rows(
        "INSERT INTO audit_leaf SELECT * FROM json_populate_recordset(NULL::audit_leaf, %s)",
        sql.as_json(leaves),
    )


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
