from pydantic import Field

from approvals.control.base import ConsoleChange
from approvals.drills import scheduling
from approvals.identity.directory import Directory
from approvals.proposals.transaction import ProposalTransaction


class SetDrills(ConsoleChange, action="set_drills"):
    a_month: int = Field(ge=0, le=100)

    def summary(self, directory: Directory) -> str:
        return f"Hold about {self.a_month} drills a month" if self.a_month else "Switch drills off"

    def only_restricts(self, tx: ProposalTransaction) -> bool:
        """A drill can never be carried out, so no setting of this grants anything."""
        return True

    def apply(self, tx: ProposalTransaction, *, actor: str) -> None:
        scheduling.schedule(tx, self.a_month, actor=actor)
