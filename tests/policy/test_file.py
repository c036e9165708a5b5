"""Loading and trying a policy file, which takes no database."""

from pathlib import Path

import pytest
from django.core.management import CommandError, call_command

from approvals.policy import wording
from approvals.policy.rules import Policy
from approvals.policy.yaml_file import ConfigError
from tests.support.clients import transfer

EXAMPLES = Path(__file__).parents[2] / "docs/examples"
PAYMENTS, MEDICATION = ((EXAMPLES / name).read_text("utf-8") for name in ("payments.yaml", "medication.yaml"))


@pytest.mark.parametrize(
    ("source", "old", "new", "message"),
    [
        (PAYMENTS, "payee.total_24h <", "payee.totl_24h <", "undeclared reference to 'payee.totl_24h'"),
        (PAYMENTS, 'status == "known"', 'status == "knwon"', "never knwon"),
        (PAYMENTS, "when: payee.total_24h >= limit", "when: ! (amount < limit)", "leading !"),
        (PAYMENTS, "when: payee.total_24h >= limit", "when: amount >= limit && currency == 'eur'", "as EUR"),
        (
            PAYMENTS,
            "when: payee.total_24h >= limit",
            "when: action in ['payment.transfers']",
            "never payment.transfers",
        ),
        (PAYMENTS, "when: payee.total_24h >= limit", "when: parameters.amount > '99000'", "is text"),
        (PAYMENTS, "total_24h < limit", "total_24h < 10000", "bare number"),
        (PAYMENTS, "DE02", "DE03", "checksum"),
        (MEDICATION, "^P-[0-9]+$", "^P-[0-9+$", "regex"),
        (MEDICATION, "48h", "999999d", "at most"),
        (PAYMENTS, "when: payee.total_24h >= limit", "when: amount + limit", "true or false"),
        (PAYMENTS, "when: payee.total_24h >= limit", "when: amount >= '5' && amount > limit", "no matching overload"),
        (PAYMENTS, "otherwise: warn", "otherwise: allow", "'deny', 'escalate' or 'warn'"),
        (PAYMENTS, "in_order: true", "inorder: true", "not known here"),
        (PAYMENTS, "expires_in: 8h", "device_bound: false", "duplicate"),
        (PAYMENTS, "expires_in: 8h", "expires_in: 8", "duration"),
        (PAYMENTS, "{EUR: 10000,", "{EUR: 10.000,", "ambiguous"),
        (PAYMENTS, "{EUR: 10000,", "{EUR: 10,000,", "currency code"),
        (PAYMENTS, "name: very-large", "name: payee-total ", "Another rule"),
        (PAYMENTS, "require: {finance: 2}", "require: {finance: 0}", "greater than or equal to 1"),
        (PAYMENTS, "sample: 10%", "sample: 101%", "from 0% to 100%"),
        (PAYMENTS, "review_by: 2027-06-30", "review_by: 06/07/2027", "year, month and day"),
        (PAYMENTS, "action: payment.transfer", "action: payment.wire", "not listed"),
        (PAYMENTS, "    otherwise: warn", "\totherwise: warn", "not valid YAML"),
        (PAYMENTS, "executor: bank", "executor: console", "the console itself"),
        (MEDICATION, "type: object", "type: objekt", "objekt"),
        (MEDICATION, "{drug}, {dose_mg}", "{drug}, {dose}", "no property dose"),
        (MEDICATION, "lab.example.org", "{patient}.example.org", "never the host"),
        (MEDICATION, "source.potassium <", "source.sodium <", "undeclared"),
    ],
    ids=lambda value: value[:25],
)
def test_a_mistake_is_reported_with_its_line(source, old, new, message):
    line = source[: source.index(old)].count("\n") + 1
    with pytest.raises(ConfigError) as mistakes:
        Policy(source.replace(old, new, 1))
    assert any(each.startswith(f"line {line}") and message in each for each in mistakes.value.messages), mistakes.value


@pytest.mark.parametrize(
    ("source", "old", "new", "message"),
    [
        *((PAYMENTS, f"    {key}:", "    #", "required") for key in ("owner", "justification", "review_by", "sample")),
        (PAYMENTS, "    up_to_24h:", "    #", "up_to and up_to_24h"),
        (PAYMENTS, "    require: {finance: 2}", "", "what this rule demands"),
        (PAYMENTS, "    limit: {EUR: 10000", "    #", "reads limit"),
        (PAYMENTS, "total_24h < limit", "total_24h < amount", "would limit nothing"),
        (PAYMENTS, "actions:\n", "actions:\n  tool.call: {mode: gate}\n", "what tool.call has not"),
        (MEDICATION, "maximum: 100", "maximun: 100", "maximun is not a keyword"),
        (MEDICATION, "{type: string,", '{$ref: "https://example.org/a.json",', "is not in this schema"),
        (MEDICATION, "medication.order", "console.order", "not governed by this file"),
    ],
    ids=lambda value: value[:25],
)
def test_what_would_silently_limit_nothing_is_a_mistake(source, old, new, message):
    with pytest.raises(ConfigError, match=message):
        Policy(source.replace(old, new, 1))


def needs(rules, **facts):
    policy = Policy("actions: {payment.transfer: {executor: bank}}\nrules:\n" + rules)
    facts = {"duplicate": "none", **facts}
    verdict = policy.evaluate("payment.transfer", transfer()["parameters"], {k: {"value": v} for k, v in facts.items()})
    return wording.describe_verdict(verdict)


def test_every_matching_rule_applies_and_the_strictest_wins():
    rules = """
      - {name: a, title: A, require: {any: 2}}
      - {name: b, title: B, require: {finance: 3}}
      - {name: c, title: C, require: {finance: 1}}
      - {name: d, title: D, when: "amount > 0", require: {legal: 1}}
      - {name: e, title: E, when: "amount < 0", require: {board: 5}}
    """
    assert needs(rules.replace("any: 2", "any: 6")) == "3 of finance and 1 of legal and 2 reviewers"
    assert needs(rules) == "3 of finance and 1 of legal"
    assert needs(rules + "\n      - {name: f, title: F, check: 'false', otherwise: deny}") == "denied"


@pytest.mark.parametrize(
    "part",
    [
        "check: payee.total_24h < amount",
        "check: parameters.absent == 1",
        "check: 1 / (amount - amount) == 1",
        "check: parameters.amount",
    ],
)
def test_a_missing_fact_or_an_error_never_passes(part):
    assert needs(f"  - {{name: a, title: A, {part}, otherwise: deny}}") == "denied"
    assert needs(f"  - {{name: a, title: A, {part.replace('check', 'when')}, require: {{any: 2}}}}") == "2 reviewers"


def test_policy_test_runs_the_example_cases(tmp_path, capsys):
    cases = EXAMPLES / "payments.cases.yaml"
    call_command("policy", "test", EXAMPLES / "payments.yaml", cases)
    assert "All 4 cases hold" in capsys.readouterr().out

    saved_on_windows = tmp_path / "loose.yaml"
    saved_on_windows.write_text(PAYMENTS.replace("EUR: 10000", "EUR: 99000"), "utf-8-sig", newline="\r\n")
    with pytest.raises(CommandError, match="1 of 4"):
        call_command("policy", "test", saved_on_windows, cases)
    assert 'FAILED  the last part of a split payment needs two: needs is "no person"' in capsys.readouterr().out
