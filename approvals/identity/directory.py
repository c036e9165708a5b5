"""Everyone whom the console knows, at one version, without any row whose seal is broken."""

from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

from django.utils import timezone

from approvals.core import exceptions
from approvals.identity import authority
from approvals.identity.models import Agent, Freeze, Grant, Passkey, Person, StandIn, Token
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
    role_ends: dict[str, datetime] = field(default_factory=dict)  # of those that have a last day

    @property
    def own_seats(self) -> set[str]:
        return {self.id, *self.roles} if self.roles else set()

    @property
    def borrowed_seats(self) -> dict[str, set[str]]:
        """By the absent colleague whom they stand in for now."""
        return self.history.borrowed_seats(timezone.now())

    @property
    def seats(self) -> set[str]:
        return self.own_seats.union(*self.borrowed_seats.values())


@dataclass
class Directory:
    people: dict[str, Member]
    agents: dict[str, Agent]
    tokens: dict[str, Token]  # by digest
    freezes: list[Freeze]
    stand_ins: list[StandIn]  # present and to come
    version: authority.Version

    def agent(self, id: str) -> Agent:
        if id not in self.agents:
            raise exceptions.NotFound("not_found", "There is no such agent.")
        return self.agents[id]

    @property
    def active_agents(self) -> list[Agent]:
        return sorted((agent for agent in self.agents.values() if not agent.retired_at), key=lambda agent: agent.name)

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
        """People who share a name are told apart by their addresses."""
        if (person := self.people.get(id)) and person.email and self._name_counts[person.name.casefold()] > 1:
            return f"{person.name} ({person.email})"
        known = person or self.agents.get(id)
        return known.name if known else id

    @cached_property
    def _name_counts(self) -> Counter[str]:
        return Counter(person.name.casefold() for person in self.people.values())


class _Rows:
    """The rows of one version. Roles and stand-ins that have dates make several directories of them over time."""

    def __init__(self, version: authority.Version) -> None:
        self._version = version
        self._people = intact(Person.objects.all())
        self._grants = intact(Grant.objects.all())
        self._passkeys = intact(Passkey.objects.all())
        self._stand_ins = intact(StandIn.objects.order_by("starts_at"))
        self._agents = {agent.id: agent for agent in intact(Agent.objects.all())}
        self._tokens = {token.digest: token for token in intact(Token.objects.all()) if token.agent_id in self._agents}
        self._freezes = _freezes_in_force()
        dated: list[Grant | StandIn] = [*self._grants, *self._stand_ins]
        self._ends = sorted(row.ends_at for row in dated if row.ends_at and not row.revoked_at)
        self._directories: dict[int, Directory] = {}  # by how many of those ends have passed

    def directory(self) -> Directory:
        now = timezone.now()
        passed = bisect_right(self._ends, now)
        if passed not in self._directories:
            stand_ins = [each for each in self._stand_ins if not _ended_at(each, now)]
            self._directories[passed] = Directory(
                self._members(now), self._agents, self._tokens, self._freezes, stand_ins, self._version
            )
        return self._directories[passed]

    def _members(self, now: datetime) -> dict[str, Member]:
        people = {each.id: Member(each.id, each.name, each.email, signers.Signer(each.id)) for each in self._people}
        for grant in self._grants:
            if member := people.get(grant.person_id):
                period = signers.Period(grant.added_at, _ended_at(grant, now))
                member.history.roles.append((grant.role, period))
                if not period.until:
                    member.roles[grant.role] = grant.added_at
                    if grant.ends_at:
                        member.role_ends[grant.role] = grant.ends_at
        for passkey in self._passkeys:
            if member := people.get(passkey.person_id):
                member.history.passkeys[passkey.id] = signers.Period(passkey.added_at, passkey.revoked_at)
                if not passkey.revoked_at:
                    member.passkeys[passkey.id] = passkey
        for row in self._stand_ins:
            if (member := people.get(row.person_id)) and (absent := people.get(row.absent_id)):
                period = signers.Period(max(row.starts_at, row.added_at), _ended_at(row, now))
                member.history.stands_in.append(signers.StandIn(absent.history, row.roles, period))
        return people


def _ended_at(row: Grant | StandIn, now: datetime) -> datetime | None:
    return row.revoked_at or (row.ends_at if row.ends_at and row.ends_at <= now else None)


def _freezes_in_force() -> list[Freeze]:
    freezes = []
    for freeze in Freeze.objects.order_by("frozen_at"):
        if not freeze.is_intact():
            freeze.agent, freeze.lifted_at = "", None  # when in doubt, nothing executes
        if not freeze.lifted_at:
            freezes.append(freeze)
    return freezes


_rows = authority.VersionCache(_Rows)


def at(version: authority.Version) -> Directory:
    return _rows(version).directory()


def current() -> Directory:
    return at(authority.version())
