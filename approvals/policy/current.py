"""What policy makes of an unsent proposal now, which may no longer be what its stored assessment says.

This is the answer that the recheck before dispatch would give, except that no fact source is asked again.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from approvals.core import exceptions
from approvals.identity.directory import Directory
from approvals.policy import allowances, assessments, conditions, store, targets
from approvals.policy.duplicates import Match
from approvals.policy.facts import FactLoader, PolicyInput, Snapshot
from approvals.policy.rules import Policy
from approvals.policy.verdicts import ADDED_BY_THE_CONSOLE, Verdict
from approvals.proposals.models import Proposal
from audit.content import Contents
from audit.proof.canonical import JSON

_OF_THE_AGENT = ("agent.name", allowances.SUSPENDED, allowances.OVERDUE)


@dataclass(frozen=True)
class CurrentVerdict:
    policy: str  # its digest
    facts: Mapping[str, JSON]
    verdict: Verdict
    earlier_demands: Collection[JSON] = ()  # stored checks that no longer apply, but whose signatures are still needed
    is_stricter: bool = False  # than the stored assessment, so that no signature on that one would be enough
    denial: str = ""
    # Policy keeps the duplicates and totals that it read at submission. These say how they stand now.
    duplicate: Match | None = None
    has_read_duplicates: bool = False
    totals: Mapping[str, JSON] = field(default_factory=dict)
    outgrown: Collection[JSON] = ()  # checks that passed, and that these totals would fail


def load(
    proposals: Collection[Proposal],
    contents: Contents,
    snapshot: Snapshot,
    readings: Mapping[str, JSON] | None = None,
    *,
    with_totals: bool = False,
) -> dict[str, CurrentVerdict]:
    """A proposal that has been sent or has ended, or whose document is not in `contents`, gets its stored verdict."""
    stored = {each.id: contents.json(each.assessment, of=each.id) for each in proposals}
    found = {id: CurrentVerdict(one["policy"], one["facts"], assessments.verdict_of(one)) for id, one in stored.items()}
    unsent = [each for each in proposals if each.is_unsent and not each.changes_console]
    if not unsent:
        return found
    policy, inputs = store.in_force(snapshot.version), {}
    for proposal in (each for each in unsent if each.fingerprint in contents.found):
        document, facts = contents.json(proposal.fingerprint, of=proposal.id), stored[proposal.id]["facts"]
        denial = why_no_longer_allowed(policy, snapshot.directory, proposal, document)
        if not denial and policy.digest != found[proposal.id].policy:
            denial = why_outside_schema(policy, document)
        if denial:
            found[proposal.id] = replace(found[proposal.id], denial=denial)
        else:
            inputs[proposal] = policy_input(policy, proposal, document, facts, readings or facts)
    loader = FactLoader(snapshot, policy, inputs.values())
    for proposal, given in inputs.items():
        facts = loader.of(given)
        if proposal.is_drill:  # it was assessed as the agent that it poses as
            facts |= {name: fact for name, fact in given.earlier_facts.items() if name in _OF_THE_AGENT}
        if policy.digest != found[proposal.id].policy or _values(facts) != _values(given.earlier_facts):
            found[proposal.id] = _evaluate(policy, given, facts, stored[proposal.id])
        if with_totals and given.payment:
            totals = loader.totals_now(given, is_counted=not proposal.is_drill)
            found[proposal.id] = _with_totals(found[proposal.id], policy, given, totals)
    for id, match in loader.duplicates_now(inputs.values()).items():
        found[id] = replace(found[id], duplicate=match, has_read_duplicates=True)
    return found


def policy_input(
    policy: Policy, proposal: Proposal, document: JSON, earlier_facts: Mapping[str, JSON], readings: Mapping[str, JSON]
) -> PolicyInput:
    action, parameters = policy.actions[document["action"]], document["parameters"]
    payment, is_revision = action.payment(parameters), proposal.revision > 1
    return PolicyInput(
        proposal.id,
        proposal.proposer,
        action.name,
        parameters,
        payment,
        is_revision,
        readings,
        earlier_facts,
        due_at=proposal.due_at if proposal.is_unsent else None,
    )


def why_no_longer_allowed(policy: Policy, directory: Directory, proposal: Proposal, document: JSON) -> str:
    action, agent = document["action"], directory.agents.get(proposal.proposer)
    needed = [] if proposal.offered_by else [action]  # a reviewer can offer a permission to an agent that may not ask
    if proposal.requests_permission:
        needed.append(document["parameters"]["action"])
    withheld = [name for name in needed if not proposal.is_drill and not (agent and name in agent.actions)]
    if action not in policy.actions or withheld:
        return f"The action {(withheld or [action])[0]} is no longer granted to this agent."
    try:
        signed = document["target"]
        if proposal.is_unsent:
            target = policy.document_target(action, document["parameters"], proposal.id)
        else:  # it keeps its own request
            signed = {key: value for key, value in signed.items() if key != "request"}
            target = policy.target_of(action, document["parameters"])
        if change := targets.describe_change(signed, target):
            return f"This action now has {change} than the one that was signed. Propose it again."
        policy.actions[action].payment(document["parameters"])
    except exceptions.InvalidInput as error:
        return f"Policy no longer allows it. {error.detail}"
    return ""


def why_outside_schema(policy: Policy, document: JSON) -> str:
    try:
        policy.actions[document["action"]].normalise(document["parameters"])
    except exceptions.InvalidInput as error:
        return f"The action's schema no longer allows it. {error.detail}"
    return ""


def _values(facts: Mapping[str, JSON]) -> JSON:
    return {name: fact.get("value") for name, fact in facts.items()}


def _with_totals(found: CurrentVerdict, policy: Policy, given: PolicyInput, totals: dict[str, JSON]) -> CurrentVerdict:
    facts = {**found.facts, **totals}
    if _values(facts) == _values(found.facts):
        return replace(found, totals=totals)
    applying = {check["rule"] for check in found.verdict.checks if check["effect"]}
    readers = {rule for rule, read in policy.facts_by_rule(given.action).items() if totals.keys() & set(read)}
    checks = policy.evaluate(given.action, given.parameters, facts).checks
    outgrown = [check for check in checks if check["effect"] and check["rule"] in readers - applying]
    return replace(found, totals=totals, outgrown=outgrown)


def _evaluate(policy: Policy, given: PolicyInput, facts: dict[str, JSON], stored: JSON) -> CurrentVerdict:
    verdict = policy.evaluate(given.action, given.parameters, facts)
    is_stricter = assessments.is_stricter(verdict, facts, than=stored)
    has_asked = all(conditions.SOURCE + name in given.readings for name in policy.sources_for(given.action))
    for check in stored["checks"]:
        if check["rule"] in ADDED_BY_THE_CONSOLE:
            verdict = verdict.with_warning(check)
    applying = {check["rule"] for check in verdict.checks if check["effect"]}
    earlier = [check for check in stored["checks"] if check["effect"] == "escalate" and check["rule"] not in applying]
    denial = verdict.denial if has_asked else ""
    return CurrentVerdict(policy.digest, facts, verdict, () if is_stricter else earlier, is_stricter, denial)
