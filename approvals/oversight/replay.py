"""Runs the recorded policy on the recorded facts again, and says rule by rule how it came out."""

import json
from dataclasses import dataclass
from functools import lru_cache

from approvals.policy import assessments, duplicate_check, schema, store, verdicts, wording
from approvals.policy.rules import Policy
from approvals.policy.yaml_file import YamlFile
from approvals.proposals.models import Proposal
from audit import timeline
from audit.content import Contents
from audit.proof import kinds
from audit.proof.canonical import JSON

MAX_ASSESSMENTS = 50  # of a proposal's assessments, the newest

_ASSESSING = [kinds.SUBMITTED.name, kinds.REVISED.name, kinds.REASSESSED.name]
_OUTCOMES = {verdicts.SATISFIED: "Met", verdicts.VIOLATED: "Not met", verdicts.NOT_EVALUABLE: "Not evaluable"}
_EFFECTS = {"deny": "so it is denied", "warn": "so reviewers are warned", "escalate": "so people must sign"}


@dataclass(frozen=True)
class Step:
    rule: str
    title: str
    effect: str | None
    result: str
    conditions: list[tuple[str, str]]
    read: list[tuple[str, str]]  # the values that its conditions read


@dataclass(frozen=True)
class Replay:
    revision: int
    assessment: JSON  # as recorded
    is_same: bool
    needs: str
    steps: list[Step]


@lru_cache(maxsize=8)
def file_of(policy: Policy) -> schema.PolicyFile:
    return YamlFile(policy.source).validate(schema.PolicyFile)


def replay_assessments(proposal: Proposal) -> list[Replay]:
    """One for each assessment that it has had, oldest first."""
    if proposal.changes_console:
        return []
    contents, replays = Contents(), []
    for event in timeline.for_subject(proposal.id, MAX_ASSESSMENTS, named=_ASSESSING):
        if event.body:
            named = event.body["fingerprint"], event.body["assessment"]
            contents.fetch(named)
            replays.append(_replay(*(contents.json(digest, of=proposal.id) for digest in named)))
    return replays


def _replay(document: JSON, assessment: JSON) -> Replay:
    policy, action, facts = store.load(assessment["policy"]), document["action"], assessment["facts"]
    verdict = policy.evaluate(action, document["parameters"], facts)
    recorded = assessments.verdict_of(assessment)
    checks = {check["rule"]: check for check in verdict.checks}
    payment = policy.payment_as_assessed(action, document["parameters"], facts)

    def read(*conditions: str | None) -> list[tuple[str, str]]:
        names = {name for source in conditions if source for name in policy.environment.compile(source).facts}
        return [(name, _describe_fact(facts.get(name))) for name in sorted(names)]

    steps = []
    for rule in file_of(policy).rules:
        if action in (rule.actions or [action]):
            values = read(rule.when, rule.check)
            if rule.limit and payment:
                values.append(("limit", str(rule.limit.get(payment.currency, "none in this currency"))))
            demand = wording.describe_quorums(rule.requirement.quorums)
            steps.append(_step(rule.name, rule.title, checks, {"when": rule.when, "check": rule.check}, values, demand))
    if payment:
        duplicate = [(duplicate_check.FACT, _describe_fact(facts.get(duplicate_check.FACT)))]
        passed = {duplicate_check.RULE: verdicts.check_result(duplicate_check.RULE, "", verdicts.SATISFIED)}
        steps.append(_step(duplicate_check.RULE, "It is not a duplicate (built in)", passed | checks, {}, duplicate))
    for spec in (allowance.spec for allowance in policy.allowances[action]):
        steps.append(_step(spec.name, spec.title, checks, {"allow when": spec.when}, read(spec.when)))
    for added in recorded.checks:
        if (rule := added["rule"]) in verdicts.ADDED_BY_THE_CONSOLE and added not in verdict.checks:
            steps.append(_step(rule, f"{added['title']} (built in)", {rule: added}, {}, []))
            verdict = verdict.with_warning(added)
    is_same = (verdict.checks, verdict.requirement) == (recorded.checks, recorded.requirement)
    return Replay(document["revision"], assessment, is_same, wording.describe_verdict(verdict), steps)


def _step(
    rule: str,
    title: str,
    checks: dict[str, JSON],
    conditions: dict[str, str | None],
    read: list[tuple[str, str]],
    demand: str = "",
) -> Step:
    result, effect = "It did not apply.", None
    if check := checks.get(rule):
        effect = check["effect"]
        outcome = "It applies" if effect and check["outcome"] == verdicts.SATISFIED else _OUTCOMES[check["outcome"]]
        follows = f"so it needs {demand}" if effect == "escalate" and demand else _EFFECTS.get(effect)
        if follows:
            outcome = f"{outcome}, {follows}"
        result = f"{outcome}. {check['detail']}".strip()
    return Step(rule, title, effect, result, [(name, source) for name, source in conditions.items() if source], read)


def _describe_fact(fact: JSON | None) -> str:
    if not fact:
        return "not recorded"
    value = json.dumps(fact["value"], ensure_ascii=False) if "value" in fact else f"missing ({fact['missing']})"
    return f"{value}, from {fact['source']}"
