"""A profile is what an agent says that it runs on. A new or missing one can only bring more scrutiny."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any

from approvals.core import text
from approvals.identity import authority
from approvals.persona import queries
from approvals.persona.models import Profile, Qualification, RegisterEntry
from approvals.proposals import totals
from audit import keys
from audit.proof.canonical import JSON
from audit.proof.profiles import digest_of
from audit.seals import intact

MISSING = ""
OUTCOMES = ("proposed", "approved", "rejected", "denied", "succeeded", "failed")


def get_or_create_id(agent: str, claimed: Mapping[str, Any], now: datetime) -> str:
    """The id of a profile, which is stored when it is first seen. Context and memory vary, and are no part of it."""
    if not (claimed.get("model") or "").strip():
        return MISSING
    model, prompt, tools = claimed["model"], digest_of(claimed.get("prompt")), digest_of(claimed.get("tools"))
    id = f"profile-{keys.stable_id('profile', agent, model, prompt, tools)[:24]}"
    queries.insert_profile_if_new(
        Profile(id=id, agent=agent, model=text.one_line(model, 200), prompt=prompt, tools=tools, first_seen_at=now)
    )
    return id


def models_of(ids: Collection[str]) -> dict[str, str]:
    """By profile. That of a proposal is the one it reported itself, or else the one of its run's last step."""
    return dict(Profile.objects.filter(id__in=set(ids) - {MISSING}).values_list("id", "model"))


@authority.VersionCache
def qualified(version: authority.Version) -> dict[str, Qualification]:
    return {row.profile: row for row in intact(Qualification.objects.all())}


@authority.VersionCache
def register_entries(version: authority.Version) -> dict[str, RegisterEntry]:
    return {row.agent: row for row in intact(RegisterEntry.objects.all())}


def overdue_reason(version: authority.Version, agent: str, today: date) -> str:
    """Why nothing from this agent is authorized by policy, whatever it runs on. Empty if it may be."""
    if (entry := register_entries(version).get(agent)) and entry.review_by < today:
        return f"The agent's register entry was due for review by {entry.review_by}."
    return ""


def suspension_reason(version: authority.Version, agent: str, used: Collection[str], today: date) -> str:
    """Why nothing from these profiles is authorized by policy. Empty if it may be."""
    if overdue := overdue_reason(version, agent, today):
        return overdue
    if not used or MISSING in used:
        return "The agent did not say which model it ran on."
    if not all(profile in qualified(version) for profile in used):
        return "People have not qualified its profile."
    return ""


def last_approved(agents: Collection[str]) -> dict[str, str]:
    return queries.last_approved_profiles(agents)


type Change = tuple[Profile | None, Profile | None]  # before and after; None where the agent reported none


def changes_since_approval(used: Collection[tuple[str, str]]) -> dict[tuple[str, str], Change]:
    """For each agent and profile that is not the one last approved, both of them."""
    approved = last_approved({agent for agent, _ in used}) if used else {}
    changed = [(agent, profile) for agent, profile in used if approved.get(agent, profile) != profile]
    rows = Profile.objects.in_bulk({id for agent, profile in changed for id in (approved[agent], profile)})
    return {(agent, profile): (rows.get(approved[agent]), rows.get(profile)) for agent, profile in changed}


def save_last_approved(profile_by_agent: Mapping[str, str]) -> None:
    for agent, profile in sorted(profile_by_agent.items()):
        queries.set_last_approved_profile(agent, profile)


@dataclass
class TrackRecord:
    profile: Profile
    cost: int = 0
    actions: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))

    @property
    def outcomes(self) -> Counter[str]:
        return sum(self.actions.values(), Counter())

    @property
    def cost_per_success(self) -> int | None:
        """None where no cost was reported, as that would pass for the cheapest."""
        succeeded = self.outcomes["succeeded"]
        return self.cost // succeeded if succeeded and self.cost else None

    def by_action(self) -> JSON:
        return {action: {name: counts[name] for name in OUTCOMES} for action, counts in sorted(self.actions.items())}


def track_records(profiles: Collection[Profile]) -> list[TrackRecord]:
    found = {profile.id: TrackRecord(profile) for profile in profiles}
    for id, action, outcome, count in totals.profile_counts(list(found)):
        if action:
            found[id].actions[action][outcome] = count
        else:
            found[id].cost = count
    return list(found.values())
