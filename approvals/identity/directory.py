"""Everyone whom the console knows, at one version, without any row whose seal is broken."""

from dataclasses import dataclass, field
from datetime import datetime

from approvals.core import exceptions
from approvals.identity import authority
from approvals.identity.models import Agent, Freeze, Grant, Passkey, Person, Token
from audit.seals import intact


@dataclass
class Member:
    id: str
    name: str
    email: str
    roles: dict[str, datetime] = field(default_factory=dict)  # with the time since which each is held
    passkeys: dict[str, Passkey] = field(default_factory=dict)

    def roles_since(self, moment: datetime) -> set[str]:
        """The seats that a signature from that moment can fill."""
        return {self.id, *(role for role, since in self.roles.items() if since <= moment)} if self.roles else set()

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

    def responsible_people(self, agent: str, since: datetime) -> set[str]:
        """Its owner, and whoever was shown a token of its that has been of use since then."""
        tokens = (token for token in self.tokens.values() if token.agent_id == agent)
        shown = {
            token.issued_by for token in tokens if min(token.revoked_at or since, token.expires_at or since) >= since
        }
        return shown | {self.agents[agent].owner_id} if agent in self.agents else shown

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
    people = {person.id: Member(person.id, person.name, person.email) for person in intact(Person.objects.all())}
    for grant in intact(Grant.objects.all()):
        if not grant.revoked_at and grant.person_id in people:
            people[grant.person_id].roles[grant.role] = grant.added_at
    for passkey in intact(Passkey.objects.all()):
        if not passkey.revoked_at and passkey.person_id in people:
            people[passkey.person_id].passkeys[passkey.id] = passkey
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
