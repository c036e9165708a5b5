"""IBAN, US, UK and BIC accounts: their spellings, and what rests on two spellings being one account."""

import re

import pytest

from approvals.actions import accounts
from approvals.drills import creation
from approvals.policy.models import Payee
from tests.support.clients import refused, transfer
from tests.support.console import work
from tests.views.reading import listed, words

US = {"routing_number": "021000021", "account_number": "000123456789"}
UK = {"sort_code": "601613", "account_number": "31926819"}
UK_IBAN = {"iban": "GB29NWBK60161331926819"}
JAPAN = {"bic": "BOTKJPJT", "account_number": "1234567"}
NAME = {"name": "Example Abroad Ltd"}


@pytest.mark.parametrize(
    ("typed", "key"),
    [
        ({"iban": "IBAN: de89 3704\u00a00044-0532 0130 00"}, "DE89370400440532013000"),
        ({"routing_number": " 0210-0002-1", "account_number": "0001 2345 6789"}, "us:021000021:000123456789"),
        ({"sort_code": "60\u201316\u201313", "account_number": "3192 6819"}, "uk:601613:31926819"),
        ({"sort_code": "60.16.13", "account_number": "31926819"}, "uk:601613:31926819"),
        ({"bic": "botk jp jt xxx", "account_number": "123-4567"}, "bic:BOTKJPJT:1234567"),
        ({"bic": "BOTKJPJT", "account_number": "\uff11\uff12\uff13\uff0d4567"}, "bic:BOTKJPJT:1234567"),
        ({"bic": "COBADEFF", "account_number": "de89 3704 0044 0532 0130 00"}, "DE89370400440532013000"),
        ({"bic": "NWBKGB2L", "account_number": "60-16-13 31926819"}, "uk:601613:31926819"),
    ],
)
def test_each_spelling_has_the_key_of_its_account(typed, key):
    assert accounts.key_of(typed) == key == accounts.key_of(accounts.fields_of(key))
    assert accounts.key_prefix(accounts.display(key)) in accounts.search_words(key)


def test_a_bad_account_is_refused_with_its_field_and_cause(agent):
    for account, field, cause in [
        (US | {"routing_number": "021000022"}, "payee.routing_number", "checksum"),
        (US | {"routing_number": "21000021"}, "payee.routing_number", "zeros at its start"),
        (US | {"routing_number": "500000005"}, "payee.routing_number", "begins with 50"),
        (US | {"account_number": "1.23457E+11"}, "payee.account_number", "not a US account number"),
        (US | {"account_number": 123456789}, "payee.account_number", "string"),
        (US | {"account_number": "000000"}, "payee.account_number", "all zeros"),
        (UK | {"account_number": "1926819"}, "payee.account_number", "8 digits"),
        (UK | {"sort_code": "12/03/45"}, "payee.sort_code", "6 digits"),
        (JAPAN | {"bic": "BOTKQQJT"}, "payee.bic", "not a valid BIC"),
        (JAPAN | {"account_number": "DE89370400440532013001"}, "payee.account_number", "checksum"),
        (US | UK, "payee", "one of"),
        (UK | UK_IBAN, "payee.sort_code", "by itself"),
        ({"account_number": "31926819"}, "payee", "one of"),
        ({}, "payee", "iban alone"),
    ]:
        detail = refused(agent.send(transfer(payee=NAME | account)), 422, "invalid")["detail"]
        assert f"parameters.{field}:" in detail
        assert cause in detail


@pytest.mark.parametrize("account", [US, UK, JAPAN])
def test_it_is_registered_paid_found_drilled_and_blocked(console, agent, reviewer, bank, account):
    shown = accounts.display(accounts.key_of(account))
    console.countersign(console.admin.ask("set_payee", standing="known", **NAME, **account))
    proposal = agent.propose(transfer(payee=NAME | account))
    assert shown in words(reviewer.page(proposal))
    assert listed(reviewer.page(f"/?q={account['account_number']}")) == [proposal["id"]]
    assert "not in the register" not in words(reviewer.page("/"))
    reviewer.approve(proposal)
    work(bank)
    assert agent.status(proposal) == "succeeded"
    export = console.compliance.get("/timeline/export/proposals.csv", params={"iban": shown})
    assert proposal["id"] in export.text
    drill = creation.create_drill(actor="console", flaws=("other_account",))
    assert shown in words(reviewer.page(drill.get_absolute_url()))  # as the account that the register has

    page = console.admin.get("/admin/payees", params={"find": shown}).text
    block_button = dict(re.findall(r'<input type="hidden" name="(?!csrf)(\w+)" value="([^"]*)"', page))
    assert block_button == NAME | account
    assert console.admin.ask("set_payee", standing="blocked", **block_button).is_success
    assert agent.propose(transfer(payee={"name": "Another name"} | account))["status"] == "denied"


@pytest.mark.parametrize(("one", "other"), [(UK, UK_IBAN), (UK_IBAN, UK)])
def test_a_uk_iban_and_its_sort_code_are_one_account(console, agent, reviewer, one, other):
    agent.propose(transfer("6000.00", payee=NAME | one, reference="Invoice 1"))
    if one == UK:
        assert listed(reviewer.page("/?q=60-16-13"))
    renamed = {"name": "Another name"} | other
    assert agent.propose(transfer("6000.00", payee=renamed, reference="Invoice 1"))["status"] == "denied"
    assert "€11,000.00" in words(reviewer.page(agent.propose(transfer("5000.00", payee=renamed))))

    console.countersign(console.admin.ask("set_payee", standing="known", **NAME, **one))
    page = words(reviewer.page(agent.propose(transfer("1.00", payee=NAME | other))))
    assert "another account" not in page
    assert "€11,001.00" in page

    assert console.admin.ask("set_payee", standing="blocked", **NAME, **other).is_success
    assert Payee.objects.get(**NAME).standing == "blocked"
    for account in (one, other):
        assert agent.propose(transfer(payee={"name": "A third name"} | account))["status"] == "denied"
