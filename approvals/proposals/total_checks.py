"""Goes round all running totals, a few at a time: checks their seals, and drops the rows that no window reaches."""

from collections.abc import Iterator
from itertools import batched, islice

from approvals.proposals import total_seals, totals
from approvals.proposals.transaction import ProposalTransaction

_BATCHES_PER_TASK = 4


def check_totals() -> Iterator[None]:
    """Pauses after each batch. It follows the state store's list, so it also finds totals that are wholly gone."""
    for names in batched(total_seals.saved_versions().names(), total_seals.BATCH_SIZE, strict=False):
        with ProposalTransaction() as tx:
            sound = [stored for stored in total_seals.read_named(names) if stored.verify()]
            totals.prune(sound, tx.now)
        yield


_round = check_totals()


def check_next_batches() -> None:
    """Carries on where this process left off, and starts again after the last batch."""
    global _round
    if len(list(islice(_round, _BATCHES_PER_TASK))) < _BATCHES_PER_TASK:
        _round = check_totals()
