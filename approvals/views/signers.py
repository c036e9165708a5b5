"""Who has signed a proposal, and who is still needed."""

from datetime import datetime

from approvals.notifications import absences, recipients
from approvals.review.approval_state import ApprovalState
from audit.content import Contents
from audit.proof.canonical import JSON


def so_far(each: ApprovalState, contents: Contents) -> list[JSON]:
    return [
        {
            "decision": decision,
            "name": each.directory.name_of(decision.person),
            "void": each.void_reason(decision),
            "comment": decision.comment and contents.json(decision.comment, of=each.proposal.id)["text"],
        }
        for decision in each.decisions
    ]


def possible(each: ApprovalState, now: datetime) -> list[JSON]:
    people = sorted(recipients.able_to_sign(each, now), key=lambda person: person.name)
    away = absences.at(now) if people else {}
    return [{"person": person, "away_until": away.get(person.id)} for person in people]
