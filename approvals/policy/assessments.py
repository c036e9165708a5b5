"""An assessment records the verdict on one revision, with the policy and the facts that led to it."""

from collections.abc import Mapping
from datetime import datetime

from approvals.policy import payee_check
from approvals.policy.verdicts import Verdict
from approvals.proposals.models import Proposal
from approvals.proposals.transaction import ProposalTransaction
from audit.proof import canonical, formats, kinds
from audit.proof.canonical import JSON
from audit.proof.quorum import Requirement


def build(fingerprint: str, policy: str, facts: Mapping[str, JSON], verdict: Verdict, now: datetime) -> JSON:
    return {
        "format": formats.ASSESSMENT_V2 if verdict.requirement.confirmed_by_browser else formats.ASSESSMENT,
        "fingerprint": fingerprint,
        "policy": policy,
        "facts": facts,
        "checks": verdict.checks,
        "requirement": verdict.requirement.to_json(),
        "at": canonical.timestamp(now),
        "salt": canonical.salt(),
    }


def verdict_of(assessment: JSON) -> Verdict:
    return Verdict(assessment["checks"], Requirement.from_json(assessment["requirement"]))


def is_stricter(verdict: Verdict, facts: Mapping[str, JSON], than: JSON) -> bool:
    """Whether a verdict demands, or warns of, anything that those who signed an assessment did not see."""
    seen = {(check["rule"], check["outcome"], check["effect"]) for check in than["checks"]}
    has_new_warning = any(
        check["effect"] in ("warn", "deny") and (check["rule"], check["outcome"], check["effect"]) not in seen
        for check in verdict.checks
    )
    was, now = (each.get(payee_check.STATUS, {}).get("value") for each in (than["facts"], facts))
    # The same warning, for a graver cause.
    if was != now and now in (payee_check.OTHER_ACCOUNT, payee_check.OTHER_NAME):
        has_new_warning |= any(check["effect"] == "warn" for check in verdict.checks)
    return has_new_warning or not verdict_of(than).requirement.implies(verdict.requirement)


def replace(tx: ProposalTransaction, proposal: Proposal, assessment: JSON, *, cause: str) -> None:
    """Sends a proposal back to review under a new assessment, which voids every signature on it."""
    digest = tx.store(assessment)
    details = {"fingerprint": proposal.fingerprint, "assessment": digest, "requirement": assessment["requirement"]}
    tx.move(proposal, kinds.REASSESSED, actor=kinds.POLICY, fields={"assessment": digest, "cause": cause}, **details)
