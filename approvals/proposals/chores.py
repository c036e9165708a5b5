"""Goes round all running totals, a few at a time: checks their seals, and drops the rows that no window reaches."""

from collections.abc import Iterator
from itertools import batched

from approvals.core import chores
from approvals.proposals import total_seals, totals
from approvals.proposals.transaction import ProposalTransaction


def check_totals() -> Iterator[None]:
    """Pauses after each batch. It follows the data folder's list, so it also finds totals that are wholly gone."""
    for names in batched(total_seals.VERSIONS.names(), total_seals.BATCH_SIZE, strict=False):
        with ProposalTransaction() as tx:
            sound = [stored for stored in total_seals.read_named(names) if stored.verify()]
            totals.prune(sound, tx.now)
        yield


class _Rounds:
    def __init__(self) -> None:
        self._round = check_totals()

    def check_next_batch(self) -> None:
        for _ in self._round:
            return
        self._round = check_totals()


chores.every(5, _Rounds().check_next_batch)
