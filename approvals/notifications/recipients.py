"""Who is to hear of a proposal."""

from datetime import datetime

from approvals.identity.directory import Member
from approvals.notifications.config import Settings
from approvals.notifications.models import Reason
from approvals.policy import visibility
from approvals.review.approval_state import ApprovalState, Choice
from audit.proof.statuses import Status

CHANNEL = "channel "  # in front of its name, so that it is never taken for a person


def able_to_sign(state: ApprovalState, now: datetime) -> list[Member]:
    """Those who could approve it now, and have not abstained."""
    abstained = {
        decision.person
        for decision in state.decisions
        if decision.choice == Choice.ABSTAIN and decision.assessment == state.proposal.assessment
    }
    return [
        person
        for person in state.directory.people.values()
        if person.passkeys and person.id not in abstained and not state.refusal_for(person, Choice.APPROVE, now)
    ]


def for_reason(settings: Settings, state: ApprovalState, reason: Reason, now: datetime) -> set[str]:
    people = state.directory.people
    if reason == Reason.OUTCOME:
        ids = {decision.person for decision in state.decisions if decision.choice == Choice.APPROVE}
        if state.proposal.status != Status.SUCCEEDED or state.decisions:  # what policy allowed and went well is no news
            ids.add(state.proposal.owner)
        if not ids:
            return set()
    else:
        ids = {person.id for person in able_to_sign(state, now)}
    if reason == Reason.ESCALATION:
        ids |= {person.id for person in people.values() if not person.roles.keys().isdisjoint(settings.escalate_to)}
        ids.add(state.proposal.owner)
    seats = state.seats if reason == Reason.OUTCOME else set(state.proposal.wanted)
    ids = {id for id in ids & people.keys() if visibility.Viewer(people[id], state.directory).sees(state.proposal)}
    mailed = {id for id in ids if settings.email and people[id].roles and people[id].email}
    groups = visibility.groups_of(visibility.shown_as(state.proposal).action, state.directory.version)
    channels = {
        CHANNEL + name
        for name, channel in settings.channels.items()
        if reason in channel.tell
        # A channel for everyone does not hear of what only some may see.
        and (not seats.isdisjoint(channel.roles) if channel.roles else not groups)
        and (not groups or not groups.isdisjoint(channel.roles))
    }
    return mailed | channels
