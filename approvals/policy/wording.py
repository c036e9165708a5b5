"""Requirements and verdicts in words, the same on a page and in a terminal."""

from collections import Counter
from collections.abc import Iterable

from approvals.policy.verdicts import Verdict
from audit.proof.quorum import OWNER, Quorum, Requirement, roles_in, seat_for


def group_name(seat: str) -> str:
    return " or ".join(role.partition(":")[2] or role for role in roles_in(seat))


def describe_quorums(quorums: Iterable[Quorum]) -> str:
    """Such as "2 reviewers" or "1 of finance, then 1 of legal"."""

    def describe_seats(role: str, count: int) -> str:
        if role.startswith("person-"):
            return "an existing passkey of that person"
        if OWNER in (roles := roles_in(role)):
            return f"the agent's owner or {describe_seats(seat_for(set(roles) - {OWNER}), count)}"
        if ":" in role:
            return f"{count} of {group_name(role)}"
        return f"{count} {role}s" if count > 1 else f"{count} {role}"

    descriptions = []
    for quorum in quorums:
        separator = ", then " if quorum.ordered else " and "
        descriptions.append(separator.join(describe_seats(*seats) for seats in Counter(quorum.seats).items()))
    return "; ".join(descriptions)


def describe_verdict(verdict: Verdict) -> str:
    if verdict.denial:
        return "denied"
    return describe_requirement(verdict.requirement)


def describe_requirement(requirement: Requirement) -> str:
    words = [describe_quorums(requirement.quorums) or "no person"]
    if requirement.device_bound:
        words.append("device-bound")
    if requirement.confirmed_by_browser:
        words.append("confirmed by the browser")
    return ", ".join(words)
