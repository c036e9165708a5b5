"""Which proposals a person may see. Every page, list and message asks here. Hidden and missing look alike."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from approvals.identity import authority
from approvals.identity.directory import Directory, Member
from approvals.identity.models import ADMINISTRATOR, COMPLIANCE, TREASURER
from approvals.policy import store
from approvals.policy.models import Adoption
from approvals.policy.rules import Policy
from approvals.proposals import access
from approvals.proposals.models import CONSOLE, Proposal
from audit.content import Contents
from audit.seals import intact

SEE_EVERYTHING = frozenset({ADMINISTRATOR, COMPLIANCE})
_SETTLE = "console.settle"  # it quotes the proposal that it is about, and so is hidden with it


@authority.VersionCache
def _restricting(version: authority.Version) -> dict[str, Policy]:
    """Each restricted action with the last policy to list it, so that dropping an action does not publish its past."""
    digests = [adoption.policy for adoption in intact(Adoption.objects.order_by("-number"))]
    contents = Contents()
    contents.fetch(digests)
    while digests and b"visible_to" not in contents.raw(digests[-1], of=store.SUBJECT):
        digests.pop()  # compiling is slow, and these came before any restriction
    last: dict[str, Policy] = {}
    for policy in map(store.load, reversed(digests)):
        last |= dict.fromkeys(policy.actions, policy)
    return {action: policy for action, policy in last.items() if policy.groups_of[action]}


def _restricted_by(action: str, version: authority.Version) -> Policy | None:
    if action in (policy := store.in_force(version)).actions:
        return policy if policy.groups_of[action] else None
    return _restricting(version).get(action)


def groups_of(action: str, version: authority.Version) -> frozenset[str]:
    """The groups that are concerned with an action. Empty if every reviewer is."""
    policy = _restricted_by(action, version)
    return policy.groups_of[action] if policy else frozenset()


def shown_as(proposal: Proposal) -> Proposal:
    """The proposal whose visibility this one has."""
    if proposal.action != _SETTLE and not proposal.requests_permission:
        return proposal
    contents = Contents()
    contents.fetch([proposal.fingerprint])
    if proposal.fingerprint not in contents.found:  # erased
        return proposal
    parameters = contents.json(proposal.fingerprint, of=proposal.id)["parameters"]
    if proposal.requests_permission:  # it is seen by those who see what it covers
        return Proposal(action=parameters["action"])
    return access.read(parameters["proposal"])


@dataclass(frozen=True)
class Viewer:
    person: Member
    directory: Directory

    def is_concerned(self, action: str) -> bool:
        groups = groups_of(action, self.directory.version)
        return not groups or not groups.isdisjoint(self.person.seats)

    def sees_action(self, action: str) -> bool:
        policy = _restricted_by(action, self.directory.version)
        if not policy or self.is_concerned(action) or not SEE_EVERYTHING.isdisjoint(self.person.roles):
            return True
        return TREASURER in self.person.roles and policy.actions[action].moves_money

    @cached_property
    def hidden_actions(self) -> list[str]:
        """For lists, which leave these out but for the person's own proposals of `confirmable_actions`."""
        return [action for action in _restricting(self.directory.version) if not self.sees_action(action)]

    @property
    def confirmable_actions(self) -> list[str]:
        return [
            action for action, each in store.in_force(self.directory.version).settings.items() if each.owner_confirms
        ]

    def sees(self, proposal: Proposal) -> bool:
        if proposal.executor == CONSOLE and not self.hidden_actions:
            return True
        proposal = shown_as(proposal)
        if self.sees_action(proposal.action):
            return True
        return proposal.owner == self.person.id and proposal.action in self.confirmable_actions

    def visible(self, proposals: Iterable[Proposal]) -> list[Proposal]:
        return [proposal for proposal in proposals if self.sees(proposal)]

    def hidden_among(self, ids: Iterable[str]) -> set[str]:
        """Those of these ids that name a proposal which the person may not see."""
        found = access.read_all(list(set(ids))) if self.hidden_actions else []
        return {proposal.id for proposal in found if proposal and not self.sees(proposal)}

    def require(self, id: str) -> None:
        if self.hidden_among([id]):
            raise access.not_found()
