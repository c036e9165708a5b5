"""Everyone whom the console knows, at one version, without any row whose seal is broken."""

from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

from approvals.core import exceptions
from approvals.identity import authority
from approvals.identity.models import Agent, Freeze, Grant, Passkey, Person, Token
from audit.proof import signers
from audit.seals import intact


@dataclass
class Member:
    id: str
    name: str
    email: str
    history: signers.Signer[datetime]  # includes what was revoked
    roles: dict[str, datetime] = field(default_factory=dict)  # with the time since which each is held
    passkeys: dict[str, Passkey] = field(default_factory=dict)

    @property
    def seats(self) -> set[str]:
        return {self.id, *self.roles} if self.roles else set()


@dataclass
class Directory:
    people: dict[str, Member]
    agents: dict[str, Agent]
    tokens: dict[str, Token]  # by digest
    freezes: list[Freeze]

    def agent(self, id: str) -> Agent:
        if id not in self.agents:
            raise exceptions.NotFound("not_found", "There is no such agent.")
        return self.agents[id]

    def person(self, id: str) -> Member:
        if id not in self.people:
            raise exceptions.NotFound("not_found", "There is no such person.")
        return self.people[id]

    def tokens_of(self, agent: str) -> list[Token]:
        return self._tokens_by_agent.get(agent, [])

    @cached_property
    def _tokens_by_agent(self) -> dict[str, list[Token]]:
        by_agent: dict[str, list[Token]] = {}
        for token in self.tokens.values():
            by_agent.setdefault(token.agent_id, []).append(token)
        return by_agent

    def responsible_people(self, agent: str, since: datetime) -> set[str]:
        owners = [self.agents[agent].owner_id] if agent in self.agents else []
        tokens = (signers.AgentToken(token.issued_by, token.ends_at) for token in self.tokens_of(agent))
        return signers.responsible_people(owners, tokens, since)

    def has_revoked_token(self, agent: str, live_at: datetime) -> bool:
        """Whether a token that the agent could use at that time has been revoked since."""
        tokens = (token for token in self.tokens.values() if token.agent_id == agent and token.revoked_at)
        return any(token.added_at <= live_at <= (token.revoked_at or live_at) for token in tokens)

    def freeze_on(self, agent: str) -> Freeze | None:
        return next((freeze for freeze in self.freezes if freeze.agent in ("", agent)), None)

    def name_of(self, id: str) -> str:
        known = self.people.get(id) or self.agents.get(id)
        return known.name if known else id


@authority.VersionCache
def at(version: authority.Version) -> Directory:
    people = {
        person.id: Member(person.id, person.name, person.email, signers.Signer(person.id))
        for person in intact(Person.objects.all())
    }
    for grant in intact(Grant.objects.all()):
        if member := people.get(grant.person_id):
            member.history.roles.append((grant.role, signers.Period(grant.added_at, grant.revoked_at)))
            if not grant.revoked_at:
                member.roles[grant.role] = grant.added_at
    for passkey in intact(Passkey.objects.all()):
        if member := people.get(passkey.person_id):
            member.history.passkeys[passkey.id] = signers.Period(passkey.added_at, passkey.revoked_at)
            if not passkey.revoked_at:
                member.passkeys[passkey.id] = passkey
    agents = {agent.id: agent for agent in intact(Agent.objects.all())}
    tokens = {token.digest: token for token in intact(Token.objects.all()) if token.agent_id in agents}
    freezes = []
    for freeze in Freeze.objects.order_by("frozen_at"):
        if not freeze.is_intact():
            freeze.agent, freeze.lifted_at = "", None  # when in doubt, nothing executes
        if not freeze.lifted_at:
            freezes.append(freeze)
    return Directory(people, agents, tokens, freezes)


def current() -> Directory:
    return at(authority.version())
