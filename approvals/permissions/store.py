"""The permissions in force. They are kept in memory by version, so an agent that has none costs no query."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import NamedTuple

from django.utils import timezone

from approvals.actions import permission as action
from approvals.identity import authority, directory
from approvals.identity.directory import Directory
from approvals.permissions.models import Permission
from approvals.proposals import access, totals
from approvals.proposals.models import Proposal
from approvals.review import approval_state
from approvals.review.approval_state import ApprovalState
from approvals.review.models import Decision
from audit.content import Contents
from audit.proof.canonical import JSON
from audit.proof.quorum import Requirement
from audit.seals import intact


class Signed(NamedTuple):
    """What was signed, and by whom. None of it changes once the permission is in force."""

    request: Proposal
    terms: JSON
    requirement: Requirement
    approvals: list[Decision]


class Usage(NamedTuple):
    times: int
    amount: int  # in minor units


@dataclass
class ActivePermission:
    row: Permission
    directory: Directory

    @cached_property
    def signed(self) -> Signed:
        """Raises Tampered if any of it was altered."""
        request, contents = access.read(self.row.id), Contents()
        contents.fetch([request.fingerprint, request.assessment])
        terms = contents.json(request.fingerprint, of=request.id)["parameters"]
        state = approval_state.load([request], self.directory, contents)[request.id]
        approvals = [each for each in state.decisions if each.choice == Decision.Choice.APPROVE]
        counted = [each for each in approvals if not state.void_reason(each)]
        return Signed(request, terms, state.requirement, counted)

    def state(self, current: Directory) -> ApprovalState:
        return ApprovalState(self.signed.request, self.signed.requirement, self.signed.approvals, current)

    def ends_at(self, longest: timedelta | None) -> datetime:
        """Under a policy that lets it last this long, which may be less than was signed."""
        return min(self.row.ends_at, self.row.starts_at + (longest or timedelta()))

    @property
    def window(self) -> totals.Window:
        return totals.Window(totals.permission_key(self.row.id), "", totals.LONG_AGO)

    def usage(self, running_totals: totals.Totals) -> Usage:
        """What is reserved or spent. If that total is under an alarm, all of it."""
        terms = self.signed.terms
        if not running_totals.is_sound(self.window):
            return Usage(terms["times"], action.total_of(terms))
        sums = running_totals.by_currency(self.window)
        return Usage(sums[""], sums[terms["currency"]] if "currency" in terms else 0)


@authority.VersionCache
def _by_agent(version: authority.Version) -> dict[str, list[ActivePermission]]:
    found: dict[str, list[ActivePermission]] = {}
    for row in intact(Permission.objects.filter(revoked_at=None, ends_at__gt=timezone.now()).order_by("ends_at")):
        found.setdefault(row.agent, []).append(ActivePermission(row, directory.at(version)))
    return found


def of_agent(version: authority.Version, agent: str, now: datetime) -> list[ActivePermission]:
    """The one that ends soonest comes first."""
    return [each for each in _by_agent(version).get(agent, ()) if now < each.row.ends_at]


def in_force(version: authority.Version, now: datetime) -> list[ActivePermission]:
    return [each for agent in _by_agent(version) for each in of_agent(version, agent, now)]


def find(version: authority.Version, request: Proposal, now: datetime) -> ActivePermission | None:
    return next((each for each in of_agent(version, request.proposer, now) if each.row.id == request.id), None)
