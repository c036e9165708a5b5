"""The demo's people, agent, policy and history. Every approval in it is a passkey's signature."""

from collections.abc import Iterator

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from approvals.actions import money
from approvals.actions.custom_payment import CustomPayment
from approvals.demo import examples as example
from approvals.demo import history, policies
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

_MONTHLY_LIMIT = 10_000_000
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


def prepare(*, examples: bool, policy: Policy | None = None) -> JSON:
    """The example proposals were written for the default policy, so no other gets them."""
    default = policies.read(policies.DEFAULT)
    policy = policy or default
    token = agents.TOKEN_PREFIX + _secret(AGENT)
    with transaction.atomic():
        if bootstrap.is_founded():
            _renew_invitations()
        elif examples and policy.source == default.source:
            with history.a_month_ago() as clock:
                with AuthorityTransaction() as tx:
                    agent = _found(tx, token, policy)
                history.create(agent, clock)
            _renew_invitations()
        else:
            with AuthorityTransaction() as tx:
                _found(tx, token, policy)
    return {
        "url": settings.ORIGIN,
        "agent_token": token,
        "verifier_key": str(keys.log_signer().verifier_key),
        "invitations": {handle: invitations.link(_secret(handle)) for handle in PEOPLE},
    }


def _found(tx: AuthorityTransaction, token: str, policy: Policy) -> str:
    bootstrap.found(tx, policy.source)
    founders = {
        handle: bootstrap.add_founder(tx, name, roles, secret=_secret(handle))
        for handle, (name, roles) in PEOPLE.items()
    }
    agent = agents.save_agent(tx, actor=CONSOLE, name=AGENT, owner=founders["admin-1"].id, actions=policy.actions)
    agents.issue_token(tx, agent.id, agents.token_digest(token), actor=CONSOLE)
    for payee in example.KNOWN_PAYEES:
        payees.register(tx, actor=CONSOLE, standing=Payee.Standing.KNOWN, **payee)
    for holder, currency in dict.fromkeys(_budgets(policy, agent.id)):
        limit = money.minor_units(_MONTHLY_LIMIT, currency) if currency else None
        budgets.set_budget(tx, actor=CONSOLE, holder=holder, currency=currency, period=Budget.Period.MONTH, limit=limit)
    return agent.id


def _budgets(policy: Policy, agent: str) -> Iterator[tuple[str, str]]:
    """The holder and currency of enough budgets for every payment. The empty currency is all others, with no limit."""
    for name, action in policy.actions.items():
        stated = action.mapping.fixed_currency if isinstance(action, CustomPayment) else None
        for paying in policy.settings[name].paying_accounts.values() if action.moves_money else ():
            currency = paying.currency or stated
            if not paying.account:
                yield agent, ""  # or its budget in one currency would stop its payments in every other
            for each in [currency] if currency else ["EUR", ""]:
                yield paying.account or agent, each


def _renew_invitations() -> None:
    """Of those that ran out, and that no one cancelled."""
    for handle in PEOPLE:
        for invitation in intact(Invitation.objects.filter(id=invitations.id_of(_secret(handle)), used_at=None)):
            cancelled = timeline.for_subject(invitation.person_id, 1, named=[INVITATION_CANCELLED.name])
            if invitation.expires_at < timezone.now() and not cancelled:
                with AuthorityTransaction() as tx:
                    invitations.invite(tx, invitation.person_id, _secret(handle), actor=CONSOLE, founding=True)
