"""Payees whose name failed a bank's Verification of Payee. A transfer to that name and account gets a warning."""

from collections.abc import Collection, Iterator

from approvals import actions
from approvals.actions import accounts
from approvals.identity import authority
from approvals.policy import payees
from approvals.policy.models import NameMismatch
from approvals.proposals.models import Proposal
from approvals.proposals.transaction import ProposalTransaction
from audit import keys
from audit.proof import kinds


@authority.VersionCache
def _mismatches(version: authority.Version) -> dict[str, NameMismatch]:
    """One with a broken seal counts too, as it can only warn."""
    return NameMismatch.objects.in_bulk()


def failed_on(version: authority.Version, name: str, account: str) -> str | None:
    """The id of the transfer on which this name and account failed the check, if they did."""
    known = _mismatches(version)
    found = known.get(_key(name, account)) if known else None
    return found.proposal if found else None


def record(tx: ProposalTransaction, *, failed: Collection[Proposal], passed: Collection[Proposal], actor: str) -> None:
    """Only a pass on a later transfer takes a mark away."""
    if not failed and not passed:
        return
    stored = NameMismatch.objects.in_bulk()
    for key, proposal in _with_keys(tx, failed):
        if proposal.sent_at and (key not in stored or stored[key].sent_at < proposal.sent_at):
            stored[key] = NameMismatch(id=key, proposal=proposal.id, sent_at=proposal.sent_at)
            stored[key].save()
            tx.record(kinds.PAYEE_NOT_VERIFIED, actor=actor, subject=proposal.id)
    for key, proposal in _with_keys(tx, passed if stored else ()):
        if proposal.sent_at and key in stored and stored[key].sent_at < proposal.sent_at:
            stored.pop(key).delete()
            tx.record(kinds.PAYEE_VERIFIED, actor=actor, subject=proposal.id)


def _with_keys(tx: ProposalTransaction, proposals: Collection[Proposal]) -> Iterator[tuple[str, Proposal]]:
    """Leaves out those that were erased."""
    tx.contents.fetch(proposal.fingerprint for proposal in proposals)
    for proposal in proposals:
        if proposal.payee_account and (
            payment := actions.payment_of(tx.contents.json(proposal.fingerprint, of=proposal.id))
        ):
            yield _key(payment.payee, payment.account), proposal


def _key(name: str, account: str) -> str:
    return keys.stable_id("name check", payees.name_key(name), accounts.identity(account))[:32]
