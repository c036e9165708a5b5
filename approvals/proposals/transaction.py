"""Every change to a proposal happens inside a Change: lock, check again, move, log, commit."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import Model
from django.dispatch import Signal

from approvals.identity import authority, directory
from approvals.identity.directory import Directory
from approvals.proposals import last_moves
from approvals.proposals.models import Proposal
from approvals.proposals.totals import Totals
from audit import alarms, sql
from audit.proof import statuses
from audit.proof.kinds import Kind
from audit.proof.statuses import Status
from audit.seals import Sealed, intact

work_arrived = Signal()  # sent after a commit that left something for an executor to do

NO_ALARM = "NOT EXISTS (SELECT FROM audit_alarm WHERE subject = t.id)"
_STOPPING = statuses.ENDINGS | {Status.CHANGES_REQUESTED, Status.PROPOSAL}


class ProposalTransaction(authority.AuthorityTransaction):
    """Holds authority still while it lasts, and writes all that changed in a few statements at its end."""

    def __init__(self, *, amends: bool = False) -> None:
        super().__init__(amends=amends)
        self.totals = Totals()
        self._new: dict[type[Model], list[Model]] = {}
        self._unsaved: dict[str, Proposal] = {}
        self._moved: set[str] = set()
        self._move_times: dict[str, datetime] = {}
        self._stops = False  # whether it ends or voids something that might have been sent
        self._wakes = False

    @property
    def directory(self) -> Directory:
        return directory.at(self.version)

    def lock(self, ids: Iterable[str]) -> dict[str, Proposal]:
        found = sql.select(Proposal, "WHERE id = ANY(%s) ORDER BY id FOR NO KEY UPDATE", list(ids))
        for proposal in found:
            proposal.check_seal()
        for id in last_moves.outdated(found):
            raise alarms.Tampered(id, last_moves.PUT_BACK)
        return {proposal.id: proposal for proposal in found}

    def take(self, condition: str, *parameters: Any, order: str, limit: int) -> list[Proposal]:
        """Locks proposals from a queue, passing over those that someone else has, or that raised an alarm."""
        tail = f"WHERE {condition} AND {NO_ALARM} ORDER BY {order} LIMIT {limit:d} FOR NO KEY UPDATE SKIP LOCKED"
        return last_moves.current(intact(sql.select(Proposal, tail, *parameters)))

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
        fresh: dict[str, Any] = {
            "status": status.value,
            "changed_at": max(self.now, proposal.changed_at + timedelta(microseconds=1)),  # whatever the clock does
            "wanted": [],
            "cause": details.get("cause", ""),
        }
        if status in statuses.UNSENT:
            fresh["funded_at"] = None
        elif status == Status.EXECUTING:
            fresh["sent_at"] = fresh["changed_at"]
        self.edit(proposal, **fresh | (fields or {}))
        self._move_times[proposal.id] = proposal.changed_at
        self._stops |= status in _STOPPING
        self.record(kind, actor=actor, subject=proposal.id, **details)
        self._wakes |= status == Status.AUTHORIZED and bool(proposal.executor)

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
            transaction.on_commit(lambda: last_moves.note(self._move_times, sync=self._stops), robust=True)
        if self._wakes:
            transaction.on_commit(lambda: work_arrived.send(ProposalTransaction), robust=True)
