"""How far a new console's set-up has come."""

from datetime import datetime

from approvals.identity.directory import Directory
from approvals.identity.models import ADMINISTRATOR, REVIEWER
from approvals.policy import store
from approvals.policy.models import Adoption, Budget
from approvals.proposals.models import Proposal


def progress(directory: Directory, now: datetime) -> dict[str, bool]:
    """Whether each step is done."""
    signers = [person for person in directory.people.values() if person.passkeys]
    administrators = sum(ADMINISTRATOR in person.roles for person in signers)
    paying = store.in_force(directory.version).paying_accounts
    tokens = [token for agent in directory.active_agents for token in directory.tokens_of(agent.id)]
    has_executor = any(each.executor for each in paying)
    return {
        "people": administrators > 1 and any(REVIEWER in person.roles for person in signers),
        "policy": has_executor or Adoption.objects.count() > 1,
        "executor": has_executor,
        "agent": any(token.is_live(now) for token in tokens),
        "budget": Budget.objects.exists(),
        "proposal": has_agent_proposed(directory),
    }


def has_agent_proposed(directory: Directory) -> bool:
    return Proposal.objects.filter(proposer__in=list(directory.agents)).exists()
