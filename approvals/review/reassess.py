"""Brings a proposal in review under terms that have become stricter, before anyone signs it in vain."""

from approvals.core import exceptions
from approvals.identity import authority
from approvals.policy import assessments, current, fact_sources, store
from approvals.policy.facts import Snapshot
from approvals.proposals import access, expiry
from approvals.proposals.transaction import ProposalTransaction
from approvals.review import approval_state, authorize
from approvals.review.approval_state import Choice
from audit.content import Contents
from audit.proof import kinds
from audit.proof.statuses import Status

_CAUSE = "The policy or the facts became stricter after it was proposed, so it is being reviewed again."


def reassess(id: str, *, actor: str) -> None:
    """Does what the recheck before dispatch would do later. If nothing has become stricter, it does nothing."""
    read, policy = access.read(id), store.in_force(authority.version())
    document = Contents().json(read.fingerprint, of=id)
    [readings] = fact_sources.fetch(policy, [(document["action"], document["parameters"])])
    with ProposalTransaction() as tx:
        proposal = tx.lock([id])[id]
        if expiry.status_at(proposal, tx.now) != Status.PROPOSAL:
            return
        if proposal.fingerprint != read.fingerprint or store.in_force(tx.version).digest != policy.digest:
            raise exceptions.Conflict("stale", "This proposal or the policy has just changed. Try again.", subject=id)
        state = approval_state.load([proposal], tx.directory, tx.contents)[id]
        if refusal := state.refusal_for(tx.directory.person(actor), Choice.REJECT, tx.now):
            raise refusal
        tx.contents.fetch([proposal.fingerprint])
        snapshot = Snapshot(tx.version, tx.directory, tx.now)
        if not current.load([proposal], tx.contents, snapshot)[id].is_stricter:
            return
        now = current.load([proposal], tx.contents, snapshot, readings)[id]
        if not now.verdict.requirement.quorums:  # a source has answered, and now an allowance would cover it
            raise exceptions.Conflict("stale", "Policy no longer asks for a person. Reject this one.", subject=id)
        assessment = assessments.build(proposal.fingerprint, now.policy, now.facts, now.verdict, tx.now)
        assessments.replace(tx, proposal, assessment, cause=_CAUSE)
        if now.denial:
            tx.move(proposal, kinds.DENIED, actor=kinds.POLICY, cause=now.denial)
        else:
            state.requirement = now.verdict.requirement
            authorize.advance(tx, [state])
