"""When each proposal last moved, kept in the state store. An old copy of its row has a good seal, but an earlier time.

Such a copy could get a rejected proposal sent, or have its amount taken off the running totals a second time.
"""

from collections.abc import Collection, Mapping
from datetime import datetime
from hashlib import sha256
from itertools import batched

from approvals.proposals.models import Proposal
from audit import alarms, stores

PUT_BACK = "an earlier copy of a proposal was put back outside the console"
TABLE = "moves"
_BATCH_SIZE = 2000


def note(times: Mapping[str, datetime], *, sync: bool) -> None:
    """By proposal, after the commit that moved it."""
    stores.current().table(TABLE).raise_to({_name(id): _microseconds(time) for id, time in times.items()}, sync=sync)


def note_all() -> None:
    stored = Proposal.objects.values_list("id", "changed_at").iterator(_BATCH_SIZE)
    for some in batched(stored, _BATCH_SIZE, strict=False):
        note(dict(some), sync=False)


def forget() -> None:
    """For a restore, which puts back earlier copies of everything."""
    stores.current().table(TABLE).clear()


def outdated(proposals: Collection[Proposal]) -> list[str]:
    """The ids of those that have moved since. They have to be locked, or else they may have done so just now."""
    by_name = {_name(proposal.id): proposal for proposal in proposals}
    times = stores.current().table(TABLE).read(by_name)
    return [each.id for name, each in by_name.items() if _microseconds(each.changed_at) < times[name]]


def current(proposals: Collection[Proposal]) -> list[Proposal]:
    """Leaves out, with an alarm, each locked proposal that is an earlier copy."""
    put_back = outdated(proposals)
    for id in put_back:
        alarms.raise_alarm(id, PUT_BACK)
    return [proposal for proposal in proposals if proposal.id not in put_back]


def _name(id: str) -> str:
    return sha256(id.encode()).hexdigest()[:32]


def _microseconds(time: datetime) -> int:
    return round(time.timestamp() * 1_000_000)
