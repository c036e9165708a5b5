"""The demo's people, agent, policy and history. Every approval in it is a passkey's signature."""

from importlib import resources

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from approvals.demo import examples as example
from approvals.demo import history
from approvals.identity import agents, invitations
from approvals.identity.authority import AuthorityTransaction
from approvals.identity.models import ADMINISTRATOR, COMPLIANCE, REVIEWER, TREASURER, Invitation
from approvals.policy import budgets, payees
from approvals.policy.models import Budget, Payee
from approvals.policy.rules import Policy
from approvals.site import bootstrap
from audit import keys, timeline
from audit.proof.canonical import JSON
from audit.proof.kinds import CONSOLE, INVITATION_CANCELLED
from audit.seals import intact

AGENT = "payables-agent"
PEOPLE = {
    "reviewer-1": ("Reviewer 1", [REVIEWER]),
    "reviewer-2": ("Reviewer 2", [REVIEWER]),
    "reviewer-3": ("Reviewer 3", [REVIEWER]),
    "compliance": ("Compliance officer", [COMPLIANCE]),
    "treasurer": ("Treasurer", [TREASURER]),
    "admin-1": ("Administrator 1", [ADMINISTRATOR]),
    "admin-2": ("Administrator 2", [ADMINISTRATOR]),
}


def _secret(name: str) -> str:
    """Derived from the naming secret, so that each start can print it again although only its digest is stored."""
    return keys.stable_id("demo", name)


def prepare(*, examples: bool) -> JSON:
    token = agents.TOKEN_PREFIX + _secret(AGENT)
    with transaction.atomic():
        if bootstrap.is_founded():
            _renew_invitations()
        elif examples:
            with history.a_month_ago() as clock:
                with AuthorityTransaction() as tx:
                    agent = _found(tx, token)
                history.create(agent, clock)
            _renew_invitations()
        else:
            with AuthorityTransaction() as tx:
                _found(tx, token)
    return {
        "url": settings.ORIGIN,
        "agent_token": token,
        "verifier_key": str(keys.log_signer().verifier_key),
        "invitations": {handle: invitations.link(_secret(handle)) for handle in PEOPLE},
    }


def _found(tx: AuthorityTransaction, token: str) -> str:
    source = resources.files(__package__).joinpath("policy.yaml").read_text(encoding="utf-8")
    policy = Policy(source)
    bootstrap.found(tx, source)
    founders = {
        handle: bootstrap.add_founder(tx, name, roles, secret=_secret(handle))
        for handle, (name, roles) in PEOPLE.items()
    }
    agent = agents.save_agent(tx, actor=CONSOLE, name=AGENT, owner=founders["admin-1"].id, actions=policy.actions)
    agents.issue_token(tx, agent.id, agents.token_digest(token), actor=CONSOLE)
    for payee in example.KNOWN_PAYEES:
        payees.register(tx, actor=CONSOLE, standing=Payee.Standing.KNOWN, **payee)
    account = policy.settings["payment.transfer"].account or ""
    for currency, limit in (("EUR", 10_000_000_00), ("", None)):
        budgets.set_budget(
            tx, actor=CONSOLE, holder=account, currency=currency, period=Budget.Period.MONTH, limit=limit
        )
    return agent.id


def _renew_invitations() -> None:
    """Of those that ran out, and that no one cancelled."""
    for handle in PEOPLE:
        for invitation in intact(Invitation.objects.filter(id=invitations.id_of(_secret(handle)), used_at=None)):
            cancelled = timeline.for_subject(invitation.person_id, 1, named=[INVITATION_CANCELLED.name])
            if invitation.expires_at < timezone.now() and not cancelled:
                with AuthorityTransaction() as tx:
                    invitations.invite(tx, invitation.person_id, _secret(handle), actor=CONSOLE, founding=True)
