import gzip
import re
from datetime import timedelta

import pytest
from django.conf import settings
from django.contrib.staticfiles import finders
from django.utils import timezone

from approvals.core import text
from approvals.policy import budgets
from tests.support.clients import STRANGER, SUPPLIES, ok, transfer
from tests.support.console import ACCOUNT, work
from tests.views.reading import words


def test_the_sections_come_in_order_with_one_button_for_each_decision(agent, reviewer):
    file = ok(agent.upload(b"notes", "notes.txt", "text/plain"), 201)["id"]
    page = reviewer.page(agent.revise(agent.propose(), transfer("2.00", attachments=[file])))
    headings = ["What will happen", "What changed", "Approvals", "What the console knows", "What the agent says"]
    places = [words(page).index(heading) for heading in [*headings, "Technical details", "Fingerprint"]]
    assert places == sorted(places)
    assert re.findall(r"<button[^>]*>(Approve|Reject|Request|Abstain)", page) == [
        "Abstain",
        "Request",
        "Reject",
        "Approve",
    ]


def test_a_changed_account_is_set_against_the_payees_history(agent, reviewer, bank):
    reviewer.approve(agent.propose(transfer("310.00")))
    work(bank)
    page = reviewer.page(agent.propose(transfer(payee=SUPPLIES | {"iban": STRANGER["iban"]})))

    assert re.search(
        "to Example Supplies GmbH Example Supplies GmbH was paid at a different account before"
        r" This payment goes toGB82 WEST 1234 5698 7654 32 In the register, last paid \d+ \w+ DE89 3704 0044 0532",
        words(page),
    )
    assert re.search("€310.00.* Other account", words(page))
    assert re.findall(r'<button id="(\w+)" class="[^"]*primary', page) == ["reject"]
    assert re.findall(r'<button id="(\w+)" class="[^"]*primary', reviewer.page(agent.propose())) == ["approve"]


def test_the_budget_after_this(console, agent, reviewer):
    console.change(budgets.set_budget, holder=ACCOUNT, currency="EUR", period="month", limit=1000_00)
    funded, over = agent.propose(transfer("600.00")), agent.propose(transfer("500.00"))
    assert "€400.00 left" in words(reviewer.page(funded))
    reviewer.approve(funded)
    assert "€400.00 left" in words(reviewer.page(funded))
    assert "€100.00 short" in words(reviewer.page(over))


def test_the_agents_words_are_no_links_and_a_missing_source_is_named(agent, reviewer):
    body = transfer(rationale="See https://example.net/a ![x](https://example.net/x)", sources={"/payee/iban": "mail"})
    page = reviewer.page(agent.propose(body))
    assert not re.search(r'(href|src)="https?://example', page)
    assert "Source of /payee/ibanmail" in (details := words(page).partition("Technical details")[2])
    assert "No source given for/amount, /currency, /payee/name, /reference" in details


def test_it_says_who_can_sign_and_why_i_cannot(console, reviewer):
    proposal = console.add_agent(owner=reviewer).propose(transfer("20000.00"))
    console.second.approve(proposal)
    page = words(reviewer.page(proposal))
    assert "Needs 1 reviewer." in page
    assert "Can sign now: Reviewer 3 Reviewer 2 approved" in page
    assert "You own the agent that proposed this" in page
    assert "Approve €" not in page


def test_every_parameter_of_a_message_and_of_a_dated_transfer_is_shown(console, agent, reviewer):
    dated = transfer()
    dated["parameters"]["execute_on"] = day = str(timezone.now().date() + timedelta(days=2))
    assert f"Not before{day}" in words(reviewer.page(agent.propose(dated)))

    console.adopt("actions:\n  document.release: {executor: mail}\n")
    parameters = {"to": ["a@example.org", "b@example.org"], "subject": "The contract", "body": "Signed.\nRegards"}
    body = {"status": "proposal", "action": "document.release", "parameters": parameters}
    sender = console.add_agent(actions=["document.release"])
    page = reviewer.page(sender.propose(body | {"attachments": [ok(sender.upload(b"terms"), 201)["id"]]}))
    assert "Toa@example.orgb@example.org SubjectThe contract Signed. Regards" in words(page)


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("Ex\u0430mple GmbH", "Ex\\u0430mple GmbH"),
        ("\u0410\u0412\u0421 Ltd", "\\u0410\\u0412\\u0421 Ltd"),
        ("\u0411a\u043d\u043a", "\u0411\\u0061\u043d\u043a"),
        ("pay\uff50al", "pay\\uff50al"),
        ("\u0411\u0430\u043d\u043a Example", None),
        ("Müller & Søn, Łódź", None),
        ("株式会社Example", None),
    ],
)
def test_letters_from_another_script_are_shown_and_honest_names_are_not_touched(given, shown):
    assert text.escape_hidden(given) == (shown or given)


def test_scripts_and_styles_are_ours_and_small(agent, reviewer):
    for page in (reviewer.page("/"), reviewer.page(agent.propose())):
        paths = re.findall(r'<(?:script[^>]* src|link rel="stylesheet" href)="([^"]+)"', page)
        assert len(paths) > 5
        assert all(path.startswith(settings.STATIC_URL) and finders.find(path[8:]) for path in paths)
        assert sum(len(gzip.compress(reviewer.get(path).content)) for path in paths) < 150_000
