"""Accepting a server's tools, and choosing who may call each."""

from collections.abc import Mapping

import pydantic

from approvals.actions.gateway_call import GatewayCall
from approvals.control.base import ConsoleChange, conflict
from approvals.core import exceptions
from approvals.gateway import tools
from approvals.gateway.models import Offer, definition_digest
from approvals.gateway.tools import Access
from approvals.identity import authority
from approvals.identity.directory import Directory
from approvals.policy import store
from approvals.proposals.transaction import ProposalTransaction
from audit.proof.canonical import JSON


class Choice(pydantic.BaseModel):
    definition: str
    access: Access


class SetTools(ConsoleChange, action="set_tools"):
    signed_alone = True
    derived = ("tools",)

    gateway: str  # its action
    tools: dict[str, Choice]

    def summary(self, directory: Directory) -> str:
        return f"Set the tools of {self.gateway}: {', '.join(self.tools)}"

    def check(self, tx: ProposalTransaction) -> None:
        _executor_of(tx.version, self.gateway)
        if not self.tools:
            raise conflict("You have changed nothing.")

    def replaces(self, tx: ProposalTransaction) -> JSON:
        present = tools.accepted(tx.version, self.gateway)
        replaced = [present[name] for name in self.tools if name in present]
        return {"tools": {tool.name: {"definition": tool.definition, "access": tool.access} for tool in replaced}}

    def only_restricts(self, tx: ProposalTransaction) -> bool:
        present = tools.accepted(tx.version, self.gateway)
        return all(
            choice.access == Access.HIDDEN
            or (
                name in present
                and (present[name].definition, present[name].access) == (choice.definition, Access.ALLOWED)
            )
            for name, choice in self.tools.items()
        )

    def apply(self, tx: ProposalTransaction, *, actor: str) -> None:
        for name, choice in self.tools.items():
            tools.accept(tx, self.gateway, name, choice.definition, choice.access.value, actor=actor)


def from_choices(version: authority.Version, gateway: str, access_by_digest: Mapping[str, Access]) -> SetTools:
    """A digest names the definition that the administrator was shown. What would stay as it is, is left out."""
    offer = Offer.objects.filter(executor=_executor_of(version, gateway)).first()
    offered = {definition_digest(text): (name, text) for name, text in (offer.definitions if offer else {}).items()}
    if not access_by_digest.keys() <= offered.keys():
        raise exceptions.Conflict("stale", "The server changed its tools after you opened this page. Reload it.")
    present, chosen = tools.accepted(version, gateway), {}
    for digest, access in access_by_digest.items():
        name, definition = offered[digest]
        if name not in present or (present[name].digest, present[name].access) != (digest, access):
            chosen[name] = Choice(definition=definition, access=access)
    return SetTools(gateway=gateway, tools=chosen)


def _executor_of(version: authority.Version, gateway: str) -> str:
    policy = store.in_force(version)
    if not isinstance(policy.actions.get(gateway), GatewayCall):
        raise conflict("The policy has no such gateway.")
    return policy.settings[gateway].executor or ""
