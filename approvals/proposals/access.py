"""Fetches a proposal for someone. Forbidden and missing look alike."""

import re
from collections.abc import Sequence

from approvals.core import exceptions
from approvals.proposals import queries
from approvals.proposals.models import Proposal
from approvals.proposals.transaction import ProposalTransaction

ID_PATTERN = r"^[0-9a-f]{32}$"


def is_id(text: str) -> bool:
    return bool(re.fullmatch(ID_PATTERN, text))


def not_found() -> exceptions.NotFound:
    return exceptions.NotFound("not_found", "There is no such proposal.")


def read_all(ids: Sequence[str]) -> list[Proposal | None]:
    found = {each.id: each for each in queries.proposals_by_id([*filter(is_id, ids)])}
    for proposal in found.values():
        proposal.check_seal()
    return [*map(found.get, ids)]


def read(id: str) -> Proposal:
    """For people: whoever has a role on the console may read every proposal."""
    [proposal] = read_all([id])
    if not proposal:
        raise not_found()
    return proposal


def read_own(id: str, *, actor: str) -> Proposal:
    return require_own(read(id), actor=actor)


def lock_own(tx: ProposalTransaction, id: str, *, actor: str) -> Proposal:
    return require_own(tx.lock([id]).get(id) if is_id(id) else None, actor=actor)


def require_own(proposal: Proposal | None, *, actor: str) -> Proposal:
    if not proposal or proposal.proposer != actor:
        raise not_found()
    return proposal
