"""Says what a check found. An assessment stores only what the check asked for, and whether that held."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from django.utils.translation import gettext as _

from approvals.actions import Payment, money
from approvals.policy import conditions, duplicate_check, parameter_sources, payee_check
from approvals.policy.allowances import Allowance
from approvals.policy.compiler import Rule
from approvals.policy.duplicates import Match
from approvals.policy.rules import Policy
from approvals.policy.verdicts import NOT_EVALUABLE, SATISFIED
from audit.proof.canonical import JSON


@dataclass(frozen=True)
class Subject:
    """What was checked."""

    policy: Policy | None  # None if it is damaged
    action: str
    payment: Payment | None
    facts: Mapping[str, JSON]
    totals_now: Mapping[str, JSON] = field(default_factory=dict)  # empty where they were not read again

    def rule(self, name: str) -> Rule | None:
        rules = self.policy.rules_for(self.action) if self.policy else []
        return next((rule for rule in rules if rule.spec.name == name), None)

    def allowance(self, name: str) -> Allowance | None:
        allowances = self.policy.allowances.get(self.action, []) if self.policy else []
        return next((each for each in allowances if each.spec.name == name), None)

    def is_allowance(self, name: str) -> bool:
        return self.allowance(name) is not None

    def why_missing(self, facts: Collection[str]) -> str:
        return " ".join(
            dict.fromkeys(filter(None, (self.facts.get(name, {}).get("missing") for name in sorted(facts))))
        )

    def value(self, fact: str) -> object:
        return self.facts.get(fact, {}).get("value")


def describe(check: JSON, subject: Subject) -> tuple[str, str]:
    """The finding in one sentence, and what more there is to say."""
    if allowance := subject.allowance(check["rule"]):
        why = check["detail"] or subject.why_missing(allowance.when.facts) or _("Its condition could not be evaluated.")
        return _("Not approved automatically under “%(title)s”") % check, why
    if check["outcome"] == SATISFIED:
        applies = _("The rule “%(title)s” applies") % check if subject.rule(check["rule"]) else check["title"]
        return applies, check["detail"]
    if check["outcome"] == NOT_EVALUABLE:
        read = rule.facts if (rule := subject.rule(check["rule"])) else ()
        return _("“%(title)s” could not be checked") % check, check["detail"] or subject.why_missing(read)
    if rule := subject.rule(check["rule"]):
        if found := _what_a_rule_found(rule, subject):
            return found, _("Policy expects: “%(title)s”.") % check
        return _("This does not meet the rule “%(title)s”") % check, ""
    return _what_the_console_found(check, subject)


def _what_a_rule_found(rule: Rule, subject: Subject) -> str:
    """Empty unless its check reads a single fact, and nothing of the parameters."""
    if rule.spec.source_of:
        claimed = subject.facts.get(parameter_sources.FACT, {}).get("value", {})
        origins = [f"{field_name(pointer)} from “{label}”" for pointer, label in claimed.items()]
        return _("The agent took %(origins)s") % {"origins": ", ".join(origins)} if origins else ""
    if not rule.check or len(rule.check.facts) > 1 or "parameters" in (rule.spec.check or ""):
        return ""
    fact, payment = next(iter(rule.check.facts), ""), subject.payment
    value = subject.value(fact)
    if fact.startswith(conditions.SOURCE) and value is not None:
        return f"{subject.facts[fact]['source']}: {yes_or_no(value)}"
    if not payment or not payment.payee:
        return ""
    if fact == payee_check.STATUS:
        return _payee_status(value, payment)
    if fact.endswith(".total_24h") and isinstance(value, int):
        return _total(fact, value, subject.totals_now.get(fact, {}).get("value"), payment)
    return ""


def _total(fact: str, then: int, now: int | None, payment: Payment) -> str:
    """A total that has fallen, or was not read again, is given as the rule found it."""
    is_present = now is not None and now >= then
    words = {"payee": payment.payee, "total": money.display(max(then, now or 0), payment.currency)}
    if fact.startswith("agent."):
        if is_present:
            return _("This agent's payments come to %(total)s in 24 hours") % words
        return _("This agent's payments came to %(total)s in 24 hours") % words
    if is_present:
        return _("Payments to %(payee)s come to %(total)s in 24 hours") % words
    return _("Payments to %(payee)s came to %(total)s in 24 hours") % words


def duplicate(match: Match, subject: Subject) -> tuple[str, str]:
    other = match.other
    if match.is_identical and other.is_paid:
        return _already_paid()
    if match.is_identical:
        is_named = subject.facts.get(duplicate_check.FACT, {}).get("twin") == other.id
        return _("The same payment is also waiting"), _("The agent says that both are to be paid.") if is_named else ""
    amount = {"amount": money.display(other.amount, other.currency)}
    if other.is_paid:
        return _("A payment of %(amount)s for the same invoice has been paid, or may have been") % amount, ""
    return _("A payment of %(amount)s for the same invoice is still unresolved") % amount, ""


def _already_paid() -> tuple[str, str]:
    detail = _("It could be paid twice. A payment still counts if there is only the agent's word that it failed.")
    return _("The same was already paid, or may have been"), detail


def _payee_status(status: object, payment: Payment) -> str:
    sentences: dict[object, str] = {
        payee_check.NEW: _("%(payee)s is not in the payee register"),
        payee_check.OTHER_ACCOUNT: _("%(payee)s is registered with a different account"),
        payee_check.OTHER_NAME: _("This account is registered under another name than %(payee)s"),
        payee_check.BLOCKED: _("%(payee)s or this account is blocked"),
    }
    return sentences.get(status, "") % {"payee": payment.payee}


def _what_the_console_found(check: JSON, subject: Subject) -> tuple[str, str]:
    rule = check["rule"]
    if rule == payee_check.RULE and subject.payment:
        return _payee_status(payee_check.BLOCKED, subject.payment), ""
    if rule == duplicate_check.RULE and subject.value(rule) == duplicate_check.PAID:
        return _already_paid()
    if rule == duplicate_check.RULE and subject.value(rule) == duplicate_check.OPEN:
        detail = _("The agent says that both are to be paid.") if check["effect"] == "warn" else ""
        return _("The same payment was already waiting when this was proposed"), detail
    if rule == "restore":
        return _("The console was restored from a backup after this was proposed"), check["detail"]
    if check["detail"]:  # which for the console's own checks says what was found
        return check["detail"].removesuffix("."), ""
    return _("This does not meet the check “%(title)s”") % check, ""


def field_name(pointer: str) -> str:
    """A JSON Pointer as people write it: payee.iban."""
    names = (name.replace("~1", "/").replace("~0", "~") for name in pointer.split("/")[1:])
    return ".".join(names) or _("everything")


def yes_or_no(value: object) -> object:
    if isinstance(value, bool):
        return _("Yes") if value else _("No")
    return value
