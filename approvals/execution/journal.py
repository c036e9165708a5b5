"""Which proposals this machine has let out, kept outside the database, so that no restore makes it forget one."""

import os
from collections.abc import Collection, Iterator

from audit import alarms, marks, sql

AHEAD = "the database has forgotten something that was let out"
_FILE = "sent"
_ID = 32
_TAIL = 16  # lines; more than one, as two workers may write in another order than they committed


def write(ids: Collection[str]) -> None:
    """After the commit that lets them out, and before anything is done on the strength of it."""
    if ids:
        descriptor = os.open(marks.path(_FILE), os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        with os.fdopen(descriptor, "wb") as file:
            # The newline comes first, so that a line that a crash cut short spoils no other.
            file.write("".join(f"\n{id}" for id in ids).encode())
            file.flush()
            os.fsync(descriptor)


def is_ahead() -> bool:
    """Whether the database has forgotten something that was let out."""
    if ahead := any(forgotten(_TAIL * (_ID + 1))):
        alarms.notice(_FILE, AHEAD)
    return ahead


def forgotten(last_bytes: int | None = None) -> Iterator[str]:
    if not marks.path(_FILE).exists():
        return
    with marks.path(_FILE).open("rb") as file:
        if last_bytes:
            file.seek(max(file.seek(0, os.SEEK_END) - last_bytes, 0))
        while lines := file.readlines(2**18):
            ids = [id for line in lines if len(id := line.strip().decode()) == _ID]
            yield from (id for (id,) in sql.rows(_UNKNOWN, sql.as_json(ids)))


_UNKNOWN = """
    SELECT id FROM json_array_elements_text(%s) id
    WHERE (SELECT true FROM execution_dispatch WHERE proposal_id = id) IS NULL
      AND (SELECT true FROM execution_doubt d WHERE d.proposal = id AND was_sent) IS NULL
"""
