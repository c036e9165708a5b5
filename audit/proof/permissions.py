"""When a standing permission may stand in for signatures. The console and the verifier both ask here."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime

from audit.proof.quorum import Requirement
from audit.proof.signers import Signature, SigningRules


def signers_suffice[Moment: (int, datetime)](
    rules: SigningRules[Moment], signatures: Iterable[Signature[Moment]], needed: Requirement
) -> bool:
    """Whether a permission's signatures would meet a proposal's rules, and still meet what the permission `needed`."""
    if rules.requirement.confirmed_by_browser or not needed.quorums:
        return False
    as_if_on_proposal = [replace(signature, assessment=rules.assessment) for signature in signatures]
    return not any(each.missing(as_if_on_proposal) for each in (rules, replace(rules, requirement=needed)))
