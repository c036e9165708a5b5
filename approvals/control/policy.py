"""Putting a new policy in force."""

from pydantic import ConfigDict, field_validator

from approvals.control.base import Edit, conflict
from approvals.identity.directory import Directory
from approvals.policy import store
from approvals.policy.facts import Snapshot
from approvals.policy.rules import Policy
from approvals.proposals.transaction import ProposalTransaction
from audit.proof.canonical import JSON


class AdoptPolicy(Edit, action="adopt_policy"):
    """Always a proposal: whether one policy is stricter than another cannot be told by reading."""

    signed_alone = True
    model_config = ConfigDict(str_strip_whitespace=False)

    source: str

    @field_validator("source")
    @classmethod
    def _validate_source(cls, source: str) -> str:
        source = source.replace("\r\n", "\n")  # as browsers send it
        Policy.draft(source)
        return source

    def summary(self, directory: Directory) -> str:
        return "Change the policy"

    def check(self, tx: ProposalTransaction) -> None:
        if self.source == store.in_force(tx.version).source:
            raise conflict("You have changed nothing: this is the current policy.")

    def replaces(self, tx: ProposalTransaction | Snapshot) -> JSON:
        return {"policy": store.in_force(tx.version).digest}

    def apply(self, tx: ProposalTransaction, *, actor: str) -> None:
        store.adopt(tx, self.source, actor=actor)
