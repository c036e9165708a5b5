"""Standing permissions as the log has recorded them so far, and the proposals that rest on them."""

from collections import Counter
from dataclasses import dataclass, field

from audit.proof import kinds, permissions, profiles, targets, times
from audit.proof.canonical import JSON
from audit.proof.content_reader import VerificationError
from audit.proof.gaps import Gap
from audit.proof.interpreter import Interpreter, PermissionLimits
from audit.proof.lifecycle import Decision, ProposalHistory
from audit.proof.statuses import ENDINGS, Status


@dataclass
class Permission:
    request: ProposalHistory
    starts_at: str
    limits: PermissionLimits | None  # None once erased
    is_revoked: bool = False
    uses: dict[str, int] = field(default_factory=dict)  # the amount that each proposal holds of it
    amount: int = 0

    @property
    def approvals(self) -> list[Decision]:
        return [each for each in self.request.decisions if each.digest in self.request.cited and not each.was_barred]


class PermissionLog:
    def __init__(self, interpreter: Interpreter, gaps: Counter[Gap]) -> None:
        self._interpreter, self._gaps = interpreter, gaps
        self._applying: set[str] = set()
        self.granted: dict[str, Permission] = {}
        self.relied_on: Counter[str] = Counter()  # how many proposals each has covered

    def revoke(self, id: str) -> None:
        if id in self.granted:
            self.granted[id].is_revoked = True

    def revoke_all(self) -> None:
        for id in self.granted:
            self.revoke(id)

    def cover(self, history: ProposalHistory, id: str) -> None:
        """For an entry which says that this permission covers the proposal."""
        if not (permission := self.granted.get(id)):
            raise VerificationError("It rests on a permission that had not been signed and put in force.")
        request, amount = permission.request, 0
        if history.status != Status.PROPOSAL or history.revision > 1 or history.id in permission.uses:
            raise VerificationError("A permission covers only a new proposal, and only once.")
        if history.proposer != request.proposer:
            raise VerificationError("It rests on the permission of another agent.")
        if request.document and history.document:
            terms, source = request.document["parameters"], history.policy_source
            if error := self._interpreter.permission_mismatch(terms, history.document, history.checks, source):
                raise VerificationError(f"It lies outside its permission. {error}")
            amount = self._interpreter.amount(history.document)
        else:
            self._gaps[Gap.PERMISSION_MATCH] += 1
        self._check_profile(request, history)
        history.permission = id
        self.relied_on[id] += 1
        permission.uses[history.id] = amount
        permission.amount += amount
        if (limits := permission.limits) and (len(permission.uses) > limits.times or permission.amount > limits.total):
            raise VerificationError("Its permission had been used up.")

    def before_move(self, entry: JSON, history: ProposalHistory, status: Status) -> None:
        if history.permission:
            permission = self.granted[history.permission]
            if status in (Status.UNFUNDED, Status.AUTHORIZED, Status.EXECUTING):
                _check_in_force(permission, entry, history)
            elif status == Status.PROPOSAL or status in ENDINGS:
                permission.amount -= permission.uses.pop(history.id, 0)
                history.permission = ""
        elif entry["kind"] == kinds.APPLYING.name:
            if not history.document or history.document["action"] == targets.PERMISSION:
                self._applying.add(history.id)
        elif history.id in self._applying and status == Status.SUCCEEDED:
            self._applying.remove(history.id)
            limits = self._interpreter.permission_limits(history.document["parameters"]) if history.document else None
            self.granted[history.id] = Permission(history, entry["time"], limits)

    def _check_profile(self, request: ProposalHistory, history: ProposalHistory) -> None:
        stated = {profiles.stated_in(each.claims) for each in (request, history)}
        if None in stated:
            self._gaps[Gap.PERMISSION_PROFILE] += 1
        elif len(stated) > 1:
            raise VerificationError("Its permission is for another model, prompt or set of tools.")


def _check_in_force(permission: Permission, entry: JSON, history: ProposalHistory) -> None:
    if permission.is_revoked:
        raise VerificationError("Its permission had been revoked, or ended by a restore.")
    if permission.limits and times.is_late(entry["time"], permission.starts_at, plus=permission.limits.duration):
        raise VerificationError("Its permission had run out by then.")
    signatures = [approval.signature for approval in permission.approvals]
    if not permissions.signers_suffice(history.signing_rules(), signatures, permission.request.requirement):
        raise VerificationError("Those who signed its permission could not have approved it at that time.")
