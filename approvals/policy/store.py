"""The policy in force, and those before it."""

from functools import lru_cache

from approvals.identity import authority
from approvals.identity.authority import AuthorityTransaction
from approvals.policy.models import Adoption
from approvals.policy.rules import Policy
from audit import alarms
from audit.content import Contents
from audit.proof import canonical, formats, kinds

SUBJECT = kinds.POLICY


def adopt(tx: AuthorityTransaction, source: str, *, actor: str) -> str:
    Policy.draft(source)
    digest = tx.store({"format": formats.POLICY, "source": source, "salt": canonical.salt()})
    Adoption.objects.create(number=Adoption.objects.count() + 1, policy=digest, adopted_at=tx.now)
    tx.record(kinds.POLICY_ADOPTED, actor=actor, subject=SUBJECT, policy=digest)
    return digest


@authority.VersionCache
def in_force(version: authority.Version) -> Policy:
    adoption = Adoption.objects.order_by("number").last()
    if not adoption:
        raise alarms.Tampered(SUBJECT, "no policy is in force")
    adoption.check_seal()
    return load(adoption.policy)


@lru_cache(maxsize=8)
def load(digest: str) -> Policy:
    return Policy(Contents().json(digest, of=SUBJECT)["source"], digest)
