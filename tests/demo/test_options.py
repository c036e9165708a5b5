"""A demo with a policy and executors of the user's own."""

from pathlib import Path

import pytest

from approvals.demo import executors, policies
from approvals.demo.ownership import CannotStart
from approvals.execution.executors import config
from tests.actions.test_accounts import NAME, UK, US
from tests.support.clients import transfer
from tests.support.console import SECRET
from tests.support.demo import Demo
from tests.views.reading import words

EXAMPLE = Path(__file__).parents[2] / "docs/examples/accounts.yaml"


def test_it_pays_euro_dollar_and_pound_invoices_and_a_refund_each_under_a_budget(tmp_path, target):
    policy, more = tmp_path / "policy.yaml", tmp_path / "more.yaml"
    policy.write_text(
        EXAMPLE.read_text("utf-8").replace("currency: GBP", "currency: GBP\n        executor: uk"), "utf-8"
    )
    more.write_text(f"uk: {{url: '{target.url}', secret: {SECRET}}}")

    def payments(number, amount):
        refund = {"cents": amount * 100, "order": f"A-{number}", "ticket": "T-1"}
        return [
            transfer(amount),
            transfer(amount, currency="USD", payee={"name": "Example Inc."} | US),
            transfer(amount, currency="GBP", payee=NAME | UK),
            {"status": "proposal", "action": "shop.refund", "parameters": refund},
        ]

    with Demo(tmp_path / "demo", f"--policy={policy}", f"--executors={more}") as demo:
        reviewer, second = demo.person(), demo.person("reviewer-2")
        for body in payments(1, 1250):
            reviewer.approve(proposal := demo.agent.propose(body))
            assert demo.agent.outcome(proposal)["status"] == "succeeded"
        booked = [(each["amount"], each["currency"], each["iban"]) for each in demo.payments()]
        assert booked == [
            ("1250.00", "USD", "id:a-1"),
            ("1250.00", "USD", "us:021000021:000123456789"),
            ("1250.00", "EUR", "DE89370400440532013000"),
        ]
        [(_, order)] = target.orders
        assert UK["sort_code"].encode() in order

        for body in payments(2, 10_000_000 - 1249):  # one more than is left
            proposal = demo.agent.propose(body)
            reviewer.approve(proposal)
            second.approve(proposal)
            assert demo.agent.status(proposal) == "unfunded"
        assert "Sort code 20-00-00, account 55779911" in words(demo.person("admin-1").page("/admin/budgets"))


def test_a_mistake_in_either_file_is_named_and_changes_nothing(tmp_path, console):
    file = tmp_path / "file.yaml"
    with pytest.raises(CannotStart, match=r"takes a file, or one of: .*payments"):
        policies.read("paymints")
    file.write_text("actions:\n  payment.transfer: {}")
    with pytest.raises(CannotStart, match=r"file\.yaml, line 2.*Give an executor"):
        policies.read(str(file))

    for text, cause in [
        ("shop: {type: pigeon}", "line 1"),
        (f"bank: {{url: 'https://example.org', secret: {SECRET}}}", "--bank"),
    ]:
        file.write_text(text)
        with pytest.raises(CannotStart, match=cause):
            executors.add(file)
    assert not config.path().exists()

    file.write_text("shop: {type: rest, url: 'https://example.org', headers: {X-Key: 0123}}")
    executors.add(file)
    assert "'0123'" in config.path().read_text()
