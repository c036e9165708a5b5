"""Template filters that put a proposal's status, decisions, checks, facts and claims into words."""

from typing import Any

from django import template
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from approvals.actions import money
from approvals.control import action_names
from approvals.policy import duplicate_check, payee_check, wording
from approvals.policy.current import CurrentVerdict
from approvals.review.models import Decision
from approvals.views import finding_sentences
from audit.proof.canonical import JSON

register = template.Library()
register.filter("action_noun", action_names.noun_for)
register.filter("group", wording.group_name)
register.filter("seats", wording.describe_quorums)

_MAX_UNCLAIMED = 50
_STATUS_WORDS = {
    "information": gettext_lazy("Information"),
    "proposal": gettext_lazy("In review"),
    "changes_requested": gettext_lazy("Changes requested"),
    "unfunded": gettext_lazy("Unfunded"),
    "authorized": gettext_lazy("Authorized"),
    "executing": gettext_lazy("Executing"),
    "indeterminate": gettext_lazy("Outcome unknown"),
    "succeeded": gettext_lazy("Succeeded"),
    "failed": gettext_lazy("Failed"),
    "denied": gettext_lazy("Denied"),
    "rejected": gettext_lazy("Rejected"),
    "expired": gettext_lazy("Expired"),
    "withdrawn": gettext_lazy("Withdrawn"),
}
_CHOICE_WORDS = {
    "approve": gettext_lazy("approved"),
    "reject": gettext_lazy("rejected"),
    "request_changes": gettext_lazy("requested changes"),
    "abstain": gettext_lazy("abstained"),
}
_SAID_BY_A_CHECK = ("tool.", "allowance.", "claimed.", "duplicate.", "shell.", payee_check.CHANGED)
_FACT_NAMES = {
    "agent.total_24h": gettext_lazy("From this agent in 24 hours"),
    "clock.date": gettext_lazy("Date"),
    "clock.time": gettext_lazy("Time"),
    "clock.weekday": gettext_lazy("Day"),
    "payee.status": gettext_lazy("Payee"),
    "payee.total_24h": gettext_lazy("To this payee in 24 hours"),
}
_PAYEE_WORDS = {
    "known": gettext_lazy("In the register"),
    "new": gettext_lazy("Not in the register"),
    "blocked": gettext_lazy("Blocked"),
    "other_account": gettext_lazy("A known name, but a different account"),
    "other_name": gettext_lazy("A known account, but a different name"),
}


@register.filter
def status_words(status: str) -> str:
    return str(_STATUS_WORDS.get(status) or status.capitalize())


@register.filter
def choice_words(choice: str) -> str:
    return str(_CHOICE_WORDS[choice])


@register.filter
def rule_title(rule: str, assessment: JSON) -> str:
    return next((str(check["title"]) for check in assessment["checks"] if check["rule"] == rule), rule)


@register.filter
def receipt(decision: Decision) -> str:
    return reverse("receipt", args=[decision.proposal_id, decision.signature.removeprefix("sha256:")])


@register.filter
def facts(verdict: CurrentVerdict, currency: str) -> list[JSON]:
    """Each fact with its name and value in words."""
    worded = []
    for name, fact in {**verdict.facts, **verdict.totals}.items():
        if name.startswith(_SAID_BY_A_CHECK) or name in (duplicate_check.FACT, "agent.name"):
            continue  # a check says what came of these
        words: Any = fact.get("value", fact.get("missing"))
        if "value" in fact and name.endswith(".total_24h"):
            words = money.display(fact["value"], currency)
        elif name == "payee.status":
            words = _PAYEE_WORDS.get(fact.get("value", ""), words)
        worded.append(
            {
                **fact,
                "name": _FACT_NAMES.get(name)
                or name.removeprefix("source.").replace("_", " ").replace(".", ": ").capitalize(),
                "origin": _total_origin(name, verdict, currency)
                if name.endswith(".total_24h")
                else name != "payee.status" and fact["source"],
                "words": finding_sentences.yes_or_no(words),
            }
        )
    return worded


def _total_origin(name: str, verdict: CurrentVerdict, currency: str) -> str:
    if name not in verdict.totals:
        return _("when proposed, with this one")
    if (then := verdict.facts.get(name, {}).get("value")) in (None, verdict.totals[name].get("value")):
        return _("with this one")
    return _("with this one; %(total)s when proposed") % {"total": money.display(then, currency)}


@register.filter
def other_claims(claims: JSON) -> list[tuple[str, Any]]:
    """Those that the page has no place of its own for."""
    placed = ("format", "salt", "text", "rationale", "sources", "profile", "compensates")
    return [(name, claim) for name, claim in claims.items() if name not in placed]


@register.filter
def sources(claims: JSON, parameters: JSON) -> list[tuple[str, Any]]:
    """Each parameter with the source that the agent names for it, or None. A missing claim is worth seeing."""
    given = claims.get("sources") or {}
    pointers = [
        "/".join(["", *(str(key).replace("~", "~0").replace("/", "~1") for key in path)])
        for name, member in parameters.items()
        for path in ([(name, key) for key in member] if isinstance(member, dict) and member else [(name,)])
    ]
    covered = {"/".join(each.split("/")[:3]) for each in given}
    unclaimed = [each for each in pointers if covered.isdisjoint(("", each, each.rpartition("/")[0] or each))]
    return [*given.items(), *([(", ".join(unclaimed[:_MAX_UNCLAIMED]), None)] if unclaimed else [])]
