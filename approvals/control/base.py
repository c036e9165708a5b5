"""What every kind of change to the console has in common."""

from collections.abc import Collection
from typing import Any, ClassVar

import pydantic

from approvals.core import exceptions
from approvals.identity.directory import Directory, Member
from approvals.identity.models import ADMINISTRATOR, Grant, Invitation, Passkey
from approvals.policy import verdicts
from approvals.policy.facts import Snapshot
from approvals.policy.verdicts import Verdict
from approvals.proposals.transaction import ProposalTransaction
from audit.proof import canonical
from audit.proof.canonical import JSON
from audit.proof.quorum import Quorum, Requirement

RULE = "dual-control"


class ConsoleChange(pydantic.BaseModel):
    """One kind of change. Its fields are the parameters of a `console.*` proposal."""

    model_config = pydantic.ConfigDict(extra="forbid", str_strip_whitespace=True)

    action: ClassVar[str]
    roles: ClassVar[Collection[str]] = (ADMINISTRATOR,)  # who may ask for it
    # Fields that the console fills in itself, and that no form may supply.
    derived: ClassVar[Collection[str]] = ()
    signed_alone: ClassVar[bool] = False  # it takes more to judge than its fields, so it is in no batch
    is_urgent: ClassVar[bool] = False  # transactions that hold it up are rolled back

    _proposal_id: str = ""  # the id of the proposal, while the worker applies it

    def __init_subclass__(cls, action: str = "", **options: Any) -> None:
        super().__init_subclass__(**options)
        if action:
            cls.action = f"console.{action}"

    def summary(self, directory: Directory) -> str:
        raise NotImplementedError

    def apply(self, tx: ProposalTransaction, *, actor: str) -> None:
        raise NotImplementedError

    def may_request(self, person: Member) -> bool:
        return not person.roles.keys().isdisjoint(self.roles)

    def check(self, tx: ProposalTransaction) -> None:
        """Raises a RequestError if it cannot be made now. Called when it is proposed, and again when it is applied."""

    def replaces(self, tx: ProposalTransaction) -> JSON | None:
        """What it would overwrite. That is signed too, so an approval cannot undo what was done in between."""
        return None

    def only_restricts(self, tx: ProposalTransaction) -> bool:
        """If so, it is applied at once, with no second signature."""
        return False

    def verdict(self, directory: Directory, proposer: str) -> Verdict:
        """Who must sign. No policy file has a say in this."""
        is_administrator = ADMINISTRATOR in directory.person(proposer).roles
        title = "A second administrator signs this change" if is_administrator else "An administrator signs this change"
        if is_sole_administrator(proposer):
            return sole_administrator_verdict(title)
        return Verdict(
            [verdicts.check_result(RULE, title, verdicts.SATISFIED, "escalate")], one_signature_of(ADMINISTRATOR)
        )

    def accountable_person(self, proposer: str) -> str:
        """Who, beside the proposer, cannot be the one to approve it."""
        return proposer


class Edit(ConsoleChange):
    """A change whose form is filled in with the values that it replaces. It is refused if those have changed."""

    def replaces(self, tx: ProposalTransaction | Snapshot) -> JSON | None:
        raise NotImplementedError

    def version_replaced(self, tx: ProposalTransaction | Snapshot) -> str:
        return canonical.digest(canonical.dumps({"replaces": self.replaces(tx)}))


def one_signature_of(seat: str, *, proposer_signs: bool = False) -> Requirement:
    return Requirement((Quorum((seat,)),), proposer_signs=proposer_signs)


def sole_administrator_verdict(title: str) -> Verdict:
    detail = "This console has never had a second administrator, so its sole administrator works alone."
    check = verdicts.check_result(RULE, title, verdicts.VIOLATED, "warn", detail)
    return Verdict([check], one_signature_of(ADMINISTRATOR, proposer_signs=True))


def is_sole_administrator(person: str) -> bool:
    """False for ever once there has been a second, or else removing the other would get round dual control."""
    administrators = Grant.objects.filter(role=ADMINISTRATOR).values("person")
    others = administrators.exclude(person=person)
    return (
        administrators.filter(person=person, revoked_at=None).exists()
        and not Passkey.objects.filter(person__in=others).exists()
        and not Invitation.objects.filter(person__in=others, founding=True).exists()
    )


def conflict(detail: str) -> exceptions.Conflict:
    return exceptions.Conflict("not_possible", detail)


def stale_editor() -> exceptions.Conflict:
    return exceptions.Conflict(
        "stale",
        "Someone changed this after you opened the page, so nothing was saved. What you typed is kept here. Open the"
        " page in a new tab and make your change there, or it would undo theirs.",
    )
