"""What a server replied to a call. It is erasable content, and a proposal's `reference` is its salted digest."""

import json
import re

from approvals.actions import gateway_call
from approvals.core import exceptions
from approvals.proposals.models import Proposal
from audit import log
from audit.content import Contents
from audit.proof import canonical, formats, kinds
from audit.proof.canonical import JSON

RAN_WITH_ERROR = "It ran and reported an error."


def store(tx: log.Transaction, proposal: Proposal, reply: bytes) -> str:
    """`reply` is a JSON object with `result` or `error`. It is not made canonical, which would change some numbers."""
    return tx.store(b'%s"salt":"%s","reply":%s}' % (_opening(proposal.id), canonical.salt().encode(), reply))


def may_have_one(proposal: Proposal) -> bool:
    is_digest = re.fullmatch(canonical.DIGEST_PATTERN, proposal.reference)
    return proposal.action.startswith(gateway_call.PREFIX) and bool(is_digest)


def is_result_of(id: str, raw: bytes) -> bool:
    """People can type any reference when they settle a proposal, so a digest alone proves nothing."""
    return raw.startswith(_opening(id))


def reply_to(proposal: Proposal, contents: Contents) -> JSON | None:
    """None if it has no result, or that is not in `contents`."""
    raw = contents.found.get(proposal.reference, b"")
    return json.loads(raw)["reply"] if is_result_of(proposal.id, raw) else None


def read(proposal: Proposal) -> bytes:
    """The stored bytes, for the proposer."""
    contents = Contents()
    contents.fetch([proposal.fingerprint, proposal.reference] if may_have_one(proposal) else [])
    if is_result_of(proposal.id, raw := contents.found.get(proposal.reference, b"")):
        return raw
    contents.raw(proposal.fingerprint, of=proposal.id)  # which says so if the proposal was erased
    raise exceptions.NotFound("no_result", "This proposal has no result from a tool.")


def read_and_log(proposal: Proposal, *, actor: str) -> bytes:
    raw = read(proposal)
    with log.Transaction() as tx:
        tx.record(kinds.RESULT_READ, actor=actor, subject=proposal.id)
    return raw


def _opening(id: str) -> bytes:
    return f'{{"format":"{formats.TOOL_RESULT}","proposal":"{id}",'.encode()
