"""Changes to agents and their tokens."""

from datetime import timedelta
from typing import Annotated, Any

from pydantic import Field, field_validator, model_validator

from approvals.actions.fields import Name
from approvals.control.base import ConsoleChange, Edit, conflict
from approvals.identity import agents
from approvals.identity.directory import Directory
from approvals.identity.models import Token
from approvals.policy import store
from approvals.policy.facts import Snapshot
from approvals.proposals.models import Proposal
from approvals.proposals.transaction import ProposalTransaction
from approvals.review import authorize
from audit.proof import canonical, kinds
from audit.proof.canonical import JSON
from audit.proof.statuses import UNSENT

Cap = Annotated[int, Field(ge=1, le=10**6)]
Hours = Annotated[int, Field(ge=1, le=24 * 3650)]


def _check_not_retired(tx: ProposalTransaction, agent: str) -> None:
    if tx.directory.agent(agent).retired_at:
        raise conflict("That agent was retired. Add a new one.")


class SetAgent(Edit, action="set_agent"):
    agent: str | None = None  # a new one, if absent
    name: str = Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$")
    owner: str
    actions: list[str] = []
    most_a_minute: Cap | None = None
    most_open: Cap | None = None
    upload_mb_a_day: Cap | None = None

    @model_validator(mode="before")
    @classmethod
    def _default_caps_for_new_agent(cls, given: dict[str, Any]) -> dict[str, Any]:
        return given if given.get("agent") else agents.DEFAULT_CAPS | given

    @field_validator("actions")
    @classmethod
    def _sort_actions(cls, actions: list[str]) -> list[str]:
        return sorted(set(actions))

    def summary(self, directory: Directory) -> str:
        return f"{'Change' if self.agent else 'Add'} the agent {self.name}"

    def check(self, tx: ProposalTransaction) -> None:
        if self.agent:
            _check_not_retired(tx, self.agent)
        held = (self.replaces(tx) or {}).get("actions", ())
        for action in set(self.actions).difference(store.in_force(tx.version).actions, held):
            raise conflict(f"The policy has no action {action}.")
        if not tx.directory.person(self.owner).roles and not self.only_restricts(tx):
            raise conflict("The owner must be someone who has a role here.")
        if any(
            each.name.lower() == self.name.lower() and each.id != self.agent for each in tx.directory.agents.values()
        ):
            raise conflict("Another agent has that name.")

    def replaces(self, tx: ProposalTransaction | Snapshot) -> JSON | None:
        if not self.agent:
            return None
        agent = tx.directory.agent(self.agent)
        caps = {"most_a_minute": agent.most_a_minute, "most_open": agent.most_open}
        if agent.upload_mb_a_day:  # left out otherwise, as in changes that were proposed before there were quotas
            caps["upload_mb_a_day"] = agent.upload_mb_a_day
        return {"name": agent.name, "owner": agent.owner_id, "actions": agent.actions, **caps}

    def only_restricts(self, tx: ProposalTransaction) -> bool:
        if not (before := self.replaces(tx)):
            return False
        caps = [(before.get(cap), getattr(self, cap)) for cap in agents.DEFAULT_CAPS]
        return (
            (self.name, self.owner) == (before["name"], before["owner"])
            and set(self.actions) <= set(before["actions"])
            and all(old is None or (new is not None and new <= old) for old, new in caps)
        )

    def apply(self, tx: ProposalTransaction, *, actor: str) -> None:
        owner = tx.directory.agent(self.agent).owner_id if self.agent else self.owner
        agents.save_agent(tx, actor=actor, id=self.agent or "", **self.model_dump(exclude={"agent"}))
        authorize.recount_signatures(tx, former_owner="" if owner == self.owner else owner)


class RetireAgent(ConsoleChange, action="retire_agent"):
    agent: str

    def check(self, tx: ProposalTransaction) -> None:
        _check_not_retired(tx, self.agent)

    def only_restricts(self, tx: ProposalTransaction) -> bool:
        return True

    def apply(self, tx: ProposalTransaction, *, actor: str) -> None:
        agents.retire(tx, self.agent, actor=actor)
        unsent = Proposal.objects.filter(proposer=self.agent, status__in=sorted(UNSENT))
        for proposal in tx.lock(unsent.values_list("id", flat=True)).values():
            tx.move(proposal, kinds.DENIED, actor=kinds.CONSOLE, cause="The agent was retired.")


class IssueToken(ConsoleChange, action="issue_token"):
    derived = ("digest",)

    agent: str
    digest: str = Field(pattern=canonical.DIGEST_PATTERN)
    label: Name | None = None  # where it is used
    lasts_days: Annotated[int, Field(ge=1, le=3650)] | None = agents.DEFAULT_TOKEN_DAYS
    others_end_in_hours: Hours | None = None  # which makes it a rotation

    def summary(self, directory: Directory) -> str:
        verb = "Rotate the token of" if self.others_end_in_hours else "Issue a token for"
        return f"{verb} {directory.name_of(self.agent)}"

    def check(self, tx: ProposalTransaction) -> None:
        _check_not_retired(tx, self.agent)
        if Token.objects.filter(digest=self.digest).exists():
            raise conflict("That token was issued before.")

    def apply(self, tx: ProposalTransaction, *, actor: str) -> None:
        now = tx.now
        if self.others_end_in_hours:
            for token in tx.directory.tokens.values():
                if token.agent_id == self.agent and token.is_live(now):
                    agents.shorten_token(tx, token.id, now + timedelta(hours=self.others_end_in_hours), actor=actor)
        expires_at = now + timedelta(days=self.lasts_days) if self.lasts_days else None
        agents.issue_token(tx, self.agent, self.digest, actor=actor, expires_at=expires_at, label=self.label or "")
        authorize.recount_signatures(tx)


class EndToken(ConsoleChange, action="end_token"):
    token: str
    in_hours: Hours | None = None  # or else now

    def check(self, tx: ProposalTransaction) -> None:
        if not any(token.id == self.token and token.is_live(tx.now) for token in tx.directory.tokens.values()):
            raise conflict("That token has ended already.")

    def only_restricts(self, tx: ProposalTransaction) -> bool:
        return True

    def apply(self, tx: ProposalTransaction, *, actor: str) -> None:
        if self.in_hours:
            agents.shorten_token(tx, self.token, tx.now + timedelta(hours=self.in_hours), actor=actor)
        else:
            agents.revoke_token(tx, self.token, actor=actor)
