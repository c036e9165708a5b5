from pydantic import Field

from approvals.control.base import ConsoleChange
from approvals.drills import setting
from approvals.identity.roster import Roster
from approvals.proposals.change import Change


class SetDrills(ConsoleChange, action="set_drills"):
    a_month: int = Field(ge=0, le=100)

    def summary(self, roster: Roster) -> str:
        return f"Hold about {self.a_month} drills a month" if self.a_month else "Switch drills off"

    def narrows(self, change: Change) -> bool:
        """A drill can never be carried out, so no setting of this grants anything."""
        return True

    def apply(self, change: Change, *, actor: str) -> None:
        setting.schedule(change, self.a_month, actor=actor)
