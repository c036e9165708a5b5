"""Who has signed a proposal, and who is still needed."""

from datetime import datetime

from approvals.notifications import absences, recipients
from approvals.review.approval_state import ApprovalState
from audit.content import Contents
from audit.proof.canonical import JSON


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


def eligible(state: ApprovalState, now: datetime) -> list[JSON]:
    people = sorted(recipients.able_to_sign(state, now), key=lambda person: person.name)
    away = absences.at(now) if people else {}
    return [{"person": person, "away_until": away.get(person.id)} for person in people]
