"""The demo's people, agent, policy and example proposals. It approves nothing: that takes a passkey."""

from importlib import resources

from django.conf import settings
from django.db import transaction

from approvals.identity import agents, invitations, people
from approvals.identity.models import ADMINISTRATOR, COMPLIANCE, REVIEWER, Agent, Invitation
from approvals.intake import submit
from approvals.policy import budgets, payees, store
from approvals.policy.models import Budget, Payee
from approvals.policy.rules import Policy
from approvals.site import founding
from approvals.site.demo import examples as example
from audit import keys
from audit.log import Transaction
from audit.proof.canonical import JSON
from audit.proof.kinds import CONSOLE

AGENT = "payables-agent"
CAST = {
    "reviewer-1": ("Reviewer 1", [REVIEWER]),
    "reviewer-2": ("Reviewer 2", [REVIEWER]),
    "reviewer-3": ("Reviewer 3", [REVIEWER]),
    "compliance": ("Compliance officer", [COMPLIANCE]),
    "admin-1": ("Administrator 1", [ADMINISTRATOR]),
    "admin-2": ("Administrator 2", [ADMINISTRATOR]),
}


def _secret(name: str) -> str:
    """Derived from the console's secret, so that each start can print it again although only its digest is stored."""
    return keys.mac("demo", name)


def prepare(*, examples: bool) -> JSON:
    token = agents.TOKEN_PREFIX + _secret(AGENT)
    with transaction.atomic():
        is_new = not founding.is_founded()
        with Transaction() as log:
            if is_new:
                _found(log, token)
            _renew_invitations(log)
        if is_new and examples:
            agent = Agent.objects.get(name=AGENT)
            bodies = enumerate(example.SUBMISSIONS)
            for result in submit.submit_all([submit.Request(agent, f"example-{n}", body) for n, body in bodies]):
                if isinstance(result, Exception):
                    raise result
    return {
        "url": settings.ORIGIN,
        "agent_token": token,
        "verifier_key": str(keys.log_signer().verifier_key),
        "invitations": {handle: invitations.link(_secret(handle)) for handle in CAST},
    }


def _found(log: Transaction, token: str) -> None:
    founding.found(log)
    ids = {}
    for handle, (name, roles) in CAST.items():
        ids[handle] = people.add(log, actor=CONSOLE, name=name, roles=roles).id
        invitations.invite(log, ids[handle], _secret(handle), actor=CONSOLE)

    source = resources.files(__package__).joinpath("policy.yaml").read_text(encoding="utf-8")
    policy = Policy(source)
    store.adopt(log, source, actor=CONSOLE)
    agent = agents.add(log, actor=CONSOLE, name=AGENT, owner=ids["admin-1"], actions=policy.actions)
    agents.issue_token(log, agent.id, agents.digest_of(token), actor=CONSOLE)
    for payee in example.KNOWN_PAYEES:
        payees.register(log, actor=CONSOLE, standing=Payee.Standing.KNOWN, **payee)
    account = policy.settings["payment.transfer"].account or ""
    for currency, limit in (("EUR", 10_000_000_00), ("", None)):
        budgets.set_budget(
            log, actor=CONSOLE, holder=account, currency=currency, period=Budget.Period.MONTH, limit=limit
        )


def _renew_invitations(log: Transaction) -> None:
    for handle in CAST:
        lapsed = Invitation.objects.filter(id=invitations.id_of(_secret(handle)), used_at=None, expires_at__lt=log.now)
        for invitation in lapsed:
            invitation.check_seal()
            invitations.invite(log, invitation.person_id, _secret(handle), actor=CONSOLE)
