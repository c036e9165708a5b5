"""Who could approve what during some past day: the roles and passkeys of that day, under the policy of that day."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from approvals.identity.directory import Directory
from approvals.identity.models import ADMINISTRATOR, Passkey
from approvals.oversight import replay
from approvals.policy import store, wording
from approvals.policy.models import Adoption
from approvals.policy.rules import Policy
from audit import timeline
from audit.proof import kinds, signers
from audit.proof.quorum import OWNER, Quorum, Requirement
from audit.seals import intact

_MAX_AGENT_CHANGES = 5000
_CONSOLE_CHANGES = "console.*"


@dataclass(frozen=True)
class Tenure:
    """A person held a role and a passkey at once. `since` and `until` are None where that outlasts the day."""

    person: str
    since: datetime | None
    until: datetime | None


@dataclass(frozen=True)
class ApprovalRule:
    action: str
    when: str
    needs: str
    holders: dict[str, list[Tenure]]  # by role

    @property
    def is_for_agents(self) -> bool:
        return self.action != _CONSOLE_CHANGES


@dataclass(frozen=True)
class PolicyPeriod:
    policy: str
    since: datetime
    rules: list[ApprovalRule]


class DayHistory:
    def __init__(self, directory: Directory, start: datetime, end: datetime) -> None:
        self._directory, self._start, self._end = directory, start, end
        self._passkeys = intact(Passkey.objects.filter(added_at__lt=end).order_by("added_at"))

    def policy_periods(self) -> list[PolicyPeriod]:
        """One for each policy that was in force, with the people of the hours in which it was."""
        adoptions = intact(Adoption.objects.filter(adopted_at__lt=self._end).order_by("number"))
        ends = [*(adoption.adopted_at for adoption in adoptions[1:]), self._end]
        return [
            PolicyPeriod(adoption.policy, adoption.adopted_at, self._rules(store.load(adoption.policy), adoption, end))
            for adoption, end in zip(adoptions, ends, strict=False)
            if end > self._start
        ]

    def excluded(self) -> dict[str, set[str]]:
        """For each agent, those who could not approve what it proposed that day."""
        excluded = {}
        for agent, owners in self._owners().items():
            issued = [token for token in self._directory.tokens_of(agent) if token.added_at < self._end]
            tokens = [signers.AgentToken(token.issued_by, token.ends_at) for token in issued]
            excluded[agent] = signers.responsible_people(owners, tokens, self._start) & self._directory.people.keys()
        return excluded

    def _owners(self) -> dict[str, set[str]]:
        owners: dict[str, set[str]] = {}
        for event in reversed(timeline.newest(_MAX_AGENT_CHANGES, named=[kinds.AGENT_SET.name])):
            if event.body and event.time < self._end:
                earlier = owners.get(event.subject, set()) if event.time > self._start else set()
                owners[event.subject] = earlier | {event.body["owner"]}
        return owners

    def _rules(self, policy: Policy, adoption: Adoption, end: datetime) -> list[ApprovalRule]:
        def approval_rule(action: str, when: str, requirement: Requirement) -> ApprovalRule:
            roles = sorted(requirement.seats - {OWNER})
            start = max(self._start, adoption.adopted_at)
            holders = {role: list(self._tenures(role, requirement, start, end)) for role in roles}
            return ApprovalRule(action, when, wording.describe_requirement(requirement), holders)

        rules = []
        for action in policy.actions:
            rules.append(approval_rule(action, "By default", policy.requirement(action, [])))
            for rule in replay.file_of(policy).rules:
                if action in (rule.actions or [action]) and rule.requirement != Requirement():
                    when = f"{'If this check fails' if rule.check else 'If this applies'}: {rule.title}"
                    rules.append(approval_rule(action, when, policy.requirement(action, [rule.requirement])))
            for spec in (allowance.spec for allowance in policy.allowances[action]):
                if self._start.date() <= spec.review_by:
                    rules.append(approval_rule(action, f"Within the allowance: {spec.title}", Requirement()))
            if policy.longest_permission(action):
                when = "Ahead of time, by signing a standing permission that covers it"
                rules.append(approval_rule(action, when, policy.always_demanded(action)))
        changes = Requirement((Quorum((ADMINISTRATOR,)),))
        return [*rules, approval_rule(_CONSOLE_CHANGES, "A change to the console that someone else proposed", changes)]

    def _tenures(self, role: str, requirement: Requirement, start: datetime, end: datetime) -> Iterable[Tenure]:
        people = self._directory.people.values()
        grants = [(person.id, period) for person in people for held, period in person.history.roles if held == role]
        grants += [
            (person.id, each.period) for person in people for each in person.history.stands_in if role in each.roles
        ]
        keys = [key for key in self._passkeys if signers.accepts_passkey(requirement, device_bound=key.device_bound)]
        for person, grant in sorted(grants, key=lambda each: each[1].since):
            spans: list[list[datetime]] = []
            for key in keys:
                since = max(start, grant.since, key.added_at)
                until = min(end, grant.until or end, key.revoked_at or end)
                if key.person_id == person and since < until:
                    if spans and since <= spans[-1][1]:
                        spans[-1][1] = max(spans[-1][1], until)
                    else:
                        spans.append([since, until])
            for since, until in spans:
                yield Tenure(person, since if since > start else None, until if until < end else None)
