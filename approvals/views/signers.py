"""Who has signed a proposal, and who is still needed."""

from datetime import datetime

from approvals.identity import time_zone
from approvals.identity.directory import Directory
from approvals.notifications import absences, recipients
from approvals.proposals.models import Proposal
from approvals.review import approval_state
from approvals.review.approval_state import ApprovalState
from audit.content import Contents
from audit.proof.canonical import JSON
from audit.proof.statuses import Status

_MAX_EARLIER = 5


def decisions(state: ApprovalState, contents: Contents) -> list[JSON]:
    return [
        {
            "decision": decision,
            "name": state.directory.name_of(decision.person),
            "void": state.void_reason(decision),
            "comment": decision.comment and contents.json(decision.comment, of=state.proposal.id)["text"],
        }
        for decision in state.decisions
    ]


def earlier_decisions(earlier: list[Proposal], directory: Directory, contents: Contents) -> list[JSON]:
    """On the same call or payment: rejections first, and then the newest."""
    states = approval_state.load_for_record(earlier, directory).values()
    decided = [state for state in states if state.decisions]
    decided.sort(key=lambda state: state.proposal.status != Status.REJECTED)
    contents.fetch(each.comment for state in decided[:_MAX_EARLIER] for each in state.decisions)
    return [{"proposal": state.proposal, "decisions": decisions(state, contents)} for state in decided[:_MAX_EARLIER]]


def eligible(state: ApprovalState, now: datetime) -> list[JSON]:
    people = sorted(recipients.able_to_sign(state, now), key=lambda person: person.name)
    away = absences.at(now, time_zone.at(state.directory.version)) if people else {}
    return [{"person": person, "away_until": away.get(person.id)} for person in people]
