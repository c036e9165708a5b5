"""Who could approve what during some past day: the roles and passkeys of that day, under the policy of that day."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from approvals.identity.models import ADMINISTRATOR, Grant, Passkey
from approvals.oversight import replay
from approvals.policy import store, wording
from approvals.policy.models import Adoption
from approvals.policy.rules import Policy
from approvals.policy.verdicts import ONE_REVIEWER
from audit import timeline
from audit.proof import kinds
from audit.proof.quorum import Quorum, Requirement
from audit.seals import intact

_MAX_AGENT_CHANGES = 5000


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


@dataclass(frozen=True)
class PolicyPeriod:
    policy: str
    since: datetime
    powers: list[ApprovalRule]


class DayHistory:
    def __init__(self, start: datetime, end: datetime) -> None:
        self._start, self._end = start, end
        self._grants = intact(Grant.objects.filter(added_at__lt=end).exclude(revoked_at__lte=start))
        self._passkeys: defaultdict[str, list[Passkey]] = defaultdict(list)
        for passkey in intact(Passkey.objects.filter(added_at__lt=end).order_by("added_at")):
            self._passkeys[passkey.person_id].append(passkey)

    def regimes(self) -> list[PolicyPeriod]:
        """One for each policy that was in force, with the people of the hours in which it was."""
        adoptions = intact(Adoption.objects.filter(adopted_at__lt=self._end).order_by("number"))
        ends = [*(adoption.adopted_at for adoption in adoptions[1:]), self._end]
        return [
            PolicyPeriod(adoption.policy, adoption.adopted_at, self._powers(store.load(adoption.policy), adoption, end))
            for adoption, end in zip(adoptions, ends, strict=False)
            if end > self._start
        ]

    def owners(self) -> dict[str, set[str]]:
        """Of each agent. They could not approve what it proposed."""
        owners: dict[str, set[str]] = {}
        for event in reversed(timeline.newest(_MAX_AGENT_CHANGES, named=[kinds.AGENT_SET.name])):
            if event.body and event.time < self._end:
                earlier = owners.get(event.subject, set()) if event.time > self._start else set()
                owners[event.subject] = earlier | {event.body["owner"]}
        return owners

    def _powers(self, policy: Policy, adoption: Adoption, end: datetime) -> list[ApprovalRule]:
        def power(action: str, when: str, requirement: Requirement) -> ApprovalRule:
            roles = dict.fromkeys(seat for quorum in requirement.quorums for seat in quorum.seats)
            needs = wording.describe_quorums(requirement.quorums) or "no person"
            start, bound = max(self._start, adoption.adopted_at), requirement.device_bound
            holders = {role: list(self._tenures(role, bound, start, end)) for role in roles}
            return ApprovalRule(action, when, f"{needs}, device-bound" if bound else needs, holders)

        powers = []
        for action in policy.actions:
            powers.append(power(action, "Unless a rule asks for more", ONE_REVIEWER))
            for rule in replay.file_of(policy).rules:
                if action in (rule.actions or [action]) and (rule.require or rule.device_bound):
                    when = f"{'Unless' if rule.check else 'Where this applies'}: {rule.title}"
                    powers.append(power(action, when, Requirement.strictest(ONE_REVIEWER, rule.requirement)))
            for spec in (allowance.spec for allowance in policy.allowances[action]):
                if self._start.date() <= spec.review_by:
                    powers.append(power(action, f"Within the allowance: {spec.title}", Requirement()))
        changes = Requirement((Quorum((ADMINISTRATOR,)),))
        return [*powers, power("console.*", "A change to the console that someone else proposed", changes)]

    def _tenures(self, role: str, device_bound: bool, start: datetime, end: datetime) -> Iterable[Tenure]:
        for grant in sorted(self._grants, key=lambda grant: grant.added_at):
            spans: list[list[datetime]] = []
            for key in self._passkeys[grant.person_id] if grant.role == role else ():
                since = max(start, grant.added_at, key.added_at)
                until = min(end, grant.revoked_at or end, key.revoked_at or end)
                if since < until and key.device_bound >= device_bound:
                    if spans and since <= spans[-1][1]:
                        spans[-1][1] = max(spans[-1][1], until)
                    else:
                        spans.append([since, until])
            for since, until in spans:
                yield Tenure(grant.person_id, since if since > start else None, until if until < end else None)
