"""Every change to a proposal happens inside a ProposalTransaction: lock, check again, move, log, commit."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import Model
from django.dispatch import Signal

from approvals.identity import authority, directory, time_zone
from approvals.identity.directory import Directory
from approvals.proposals import last_moves, queries
from approvals.proposals.models import Proposal
from approvals.proposals.totals import Totals
from audit import alarms, sql
from audit.proof import statuses
from audit.proof.kinds import Kind
from audit.proof.statuses import Status
from audit.seals import Sealed, intact

work_arrived = Signal()  # sent after a commit that left something for an executor to do

_STOPPING = statuses.ENDINGS | {Status.CHANGES_REQUESTED, Status.PROPOSAL}


class ProposalTransaction(authority.AuthorityTransaction):
    """No one else can change authority while it lasts. It writes all that changed in a few statements at its end."""

    def __init__(self, *, changes_authority: bool = False) -> None:
        super().__init__(changes_authority=changes_authority)
        self._new: dict[type[Model], list[Model]] = {}
        self._unsaved: dict[str, Proposal] = {}
        self._moved: set[str] = set()
        self._move_times: dict[str, datetime] = {}
        self._stops_dispatch = False  # whether it ends or voids something that might have been sent
        self.wakes_worker = False

    def _begin(self) -> None:
        super()._begin()
        self.totals = Totals(time_zone.at(self.version))

    @property
    def directory(self) -> Directory:
        return directory.at(self.version)

    def lock(self, ids: Iterable[str]) -> dict[str, Proposal]:
        found = queries.lock_proposals(list(ids))
        for proposal in found:
            proposal.check_seal()
        if outdated := last_moves.outdated(found):
            raise alarms.Tampered(outdated[0], last_moves.PUT_BACK)
        return {proposal.id: proposal for proposal in found}

    def take(self, condition: str, *parameters: Any, order: str, limit: int | None) -> list[Proposal]:
        """Locks proposals from a queue, passing over those that someone else has, or that raised an alarm."""
        locked = queries.lock_from_queue(condition, *parameters, order=order, limit=limit)
        return last_moves.current(intact(locked))

    def add(self, row: Model) -> None:
        self._new.setdefault(type(row), []).append(row)
        if isinstance(row, Proposal):
            self._moved.add(row.id)
            self.totals.count(row, +1)

    def edit(self, proposal: Proposal, **fields: Any) -> None:
        self.totals.count(proposal, -1)
        for name, value in fields.items():
            setattr(proposal, name, value)
        self.totals.count(proposal, +1)
        if not proposal._state.adding:
            self._unsaved[proposal.id] = proposal

    def move(
        self,
        proposal: Proposal,
        kind: Kind,
        *,
        actor: str,
        fields: dict[str, Any] | None = None,
        **details: Any,
    ) -> None:
        """Gives a proposal the status that this kind of entry stands for, and logs the entry."""
        status = kind.status
        if not status or not statuses.may_become(proposal.status, status):
            raise ValueError(f"{kind.name} cannot follow the status {proposal.status}")
        if proposal.id in self._moved:
            self.flush()  # the database checks every step too, so it has to see each one
        self._moved.add(proposal.id)
        updates: dict[str, Any] = {
            "status": status.value,
            "changed_at": max(self.now, proposal.changed_at + timedelta(microseconds=1)),  # whatever the clock does
            "wanted": [],
            "cause": details.get("cause", ""),
        }
        if status == Status.PROPOSAL:  # back in review, it gives up its use of a permission
            updates["permission"] = ""
        if status in statuses.UNSENT:
            updates["funded_at"] = None
        elif status == Status.EXECUTING:
            updates["sent_at"] = updates["changed_at"]
        self.edit(proposal, **updates | (fields or {}))
        self._move_times[proposal.id] = proposal.changed_at
        self._stops_dispatch |= status in _STOPPING
        self.record(kind, actor=actor, subject=proposal.id, **details)
        self.wakes_worker |= status == Status.AUTHORIZED and bool(proposal.executor)

    def flush(self) -> None:
        for rows in [*self._new.values(), self._unsaved.values()]:
            for row in rows:
                row._state.adding = False
                if isinstance(row, Sealed):
                    row.reseal()
        for new in self._new.values():
            sql.insert(new)
        sql.update([*self._unsaved.values()])
        self._new, self._unsaved, self._moved = {}, {}, set()

    def _finish(self) -> None:
        self.flush()
        super()._finish()
        self.totals.save()  # last, as these are the rows that transactions queue for
        if self._move_times:
            transaction.on_commit(lambda: last_moves.note(self._move_times, sync=self._stops_dispatch), robust=True)
        if self.wakes_worker:
            transaction.on_commit(lambda: work_arrived.send(ProposalTransaction), robust=True)
