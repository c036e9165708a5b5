"""Changing the company's time zone. Pay dates and budget periods follow it in the same transaction."""

from zoneinfo import ZoneInfo

from pydantic import field_validator

from approvals.actions import payment_of
from approvals.control.base import Edit, conflict
from approvals.execution import rebuild_totals
from approvals.identity import authority, time_zone
from approvals.identity.directory import Directory
from approvals.policy.facts import Snapshot
from approvals.proposals import queries
from approvals.proposals.transaction import ProposalTransaction
from approvals.review import reservations
from audit.proof.canonical import JSON
from audit.proof.statuses import UNSENT


class SetTimeZone(Edit, action="set_time_zone"):
    time_zone: str

    @field_validator("time_zone")
    @classmethod
    def _check_name(cls, name: str) -> str:
        if name not in time_zone.names():
            raise ValueError("Name a time zone such as Europe/Berlin")
        return name

    def summary(self, directory: Directory) -> str:
        return f"Set the company's time zone to {self.time_zone}"

    def check(self, tx: ProposalTransaction) -> None:
        if self.time_zone == time_zone.at(tx.version).key and time_zone.is_intact(tx.version):
            raise conflict("That is the company's time zone already.")

    def replaces(self, tx: ProposalTransaction | Snapshot) -> JSON:
        return {"time_zone": time_zone.at(tx.version).key}

    def apply(self, tx: ProposalTransaction, *, actor: str) -> None:
        zone = ZoneInfo(self.time_zone)
        tx.totals.change_zone(zone, rebuild_totals.counted_payments(tx.now))
        _move_pay_dates(tx, zone)
        time_zone.save(tx, zone, actor=actor)
        reservations.release_uncovered(tx, authority.version())


def _move_pay_dates(tx: ProposalTransaction, zone: ZoneInfo) -> None:
    """A payment that was signed for the 6th is still paid on the 6th."""
    unsent = tx.take(queries.payments_in(UNSENT), order="id", limit=None)
    tx.contents.fetch(proposal.fingerprint for proposal in unsent)
    for proposal in unsent:
        if proposal.fingerprint in tx.contents.found:
            payment = payment_of(tx.contents.json(proposal.fingerprint, of=proposal.id))
            if payment and payment.execute_on:
                tx.edit(proposal, due_at=max(proposal.revised_at, time_zone.start_of(payment.execute_on, zone)))
    tx.flush()
