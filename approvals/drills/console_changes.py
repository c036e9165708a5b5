from pydantic import Field

from approvals.control.base import Edit
from approvals.drills import scheduling
from approvals.drills.models import Schedule
from approvals.identity.directory import Directory
from approvals.policy.facts import Snapshot
from approvals.proposals.transaction import ProposalTransaction
from audit.proof.canonical import JSON


class SetDrills(Edit, action="set_drills"):
    a_month: int = Field(ge=0, le=100)

    def summary(self, directory: Directory) -> str:
        return f"Hold about {self.a_month} drills a month" if self.a_month else "Switch drills off"

    def replaces(self, tx: ProposalTransaction | Snapshot) -> JSON:
        return {"a_month": Schedule.objects.values_list("a_month", flat=True).first()}

    def only_restricts(self, tx: ProposalTransaction) -> bool:
        """A drill can never be carried out, so no setting of this grants anything."""
        return True

    def apply(self, tx: ProposalTransaction, *, actor: str) -> None:
        scheduling.schedule(tx, self.a_month, actor=actor)
