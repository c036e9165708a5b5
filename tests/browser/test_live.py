"""An open page follows its proposal, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import press, stop_updates
from tests.support.clients import tool_call, transfer

PAYEE = {"name": "Example Live SA", "iban": "BE68539007547034"}


def both_open(demo, visitor):
    proposal = demo.agent.propose(transfer("25000.00", payee=PAYEE))
    first, second = visitor("reviewer-1"), visitor("reviewer-2")
    for page in (first, second):
        page.goto(proposal["review_url"])
        expect(page.locator(".effect")).to_contain_text("After you, it still needs 1 reviewer")
    return proposal, first, second


def test_a_click_that_was_to_be_the_first_of_two_does_not_pay(demo, visitor):
    proposal, first, second = both_open(demo, visitor)
    stop_updates(second)
    press(first, "Approve")
    expect(first.get_by_label("Your receipt")).to_be_visible()
    first.get_by_label("Comment").fill("Wait")
    press(second, "Approve")

    expect(second.get_by_role("alert")).to_contain_text(re.compile("Nothing was signed.*releases the payment", re.S))
    assert demo.agent.status(proposal) == "proposal"
    second.wait_for_load_state()
    press(second, "Approve")
    expect(first.locator(".decision")).to_contain_text("Succeeded")
    expect(first.get_by_role("button", name="Reject")).to_be_hidden()
    expect(first.get_by_label("Comment")).to_have_value("Wait")


def test_an_update_moves_nothing_and_a_click_just_after_it_is_refused(demo, visitor):
    proposal, first, second = both_open(demo, visitor)
    second.get_by_text("Technical details").click()
    comment = second.get_by_label("Comment")
    comment.press_sequentially("Checked by")
    watched = comment, second.get_by_text("Technical details"), second.get_by_role("button", name="Reject")
    places = [each.bounding_box() for each in watched]
    second.evaluate("window.setTimeout = () => {}")  # so the moment after the update lasts, however slow the machine
    press(first, "Approve")

    second.wait_for_selector("text=Just changed")
    expect(second.locator(".effect")).to_contain_text("Signing releases the payment")
    expect(second.get_by_text("Fingerprint")).to_be_visible()
    assert [each.bounding_box() for each in watched] == [pytest.approx(place, abs=1) for place in places]
    second.keyboard.type(" phone")
    press(second, "Approve")
    expect(second.get_by_role("alert")).to_contain_text("Nothing was signed")
    expect(comment).to_have_value("Checked by phone")
    assert demo.agent.status(proposal) == "proposal"


def test_a_revision_is_announced_and_does_not_replace_what_is_being_read(demo, visitor):
    proposal = demo.agent.propose(tool_call({"replicas": 2}))
    page = visitor("reviewer-1")
    page.goto(proposal["review_url"])
    page.get_by_label("Comment").press_sequentially("Too few")
    assert page.evaluate("scrollY") == 0
    demo.agent.revise(proposal, tool_call({"replicas": 200}))

    expect(page.get_by_role("alert")).to_contain_text("replaced this with revision 2")
    expect(page.locator(".arguments")).to_have_text("replicas2")
    expect(page.get_by_role("button", name="Approve")).to_be_hidden()
    page.get_by_role("link", name="Show what changed").click()
    expect(page.locator(".difference")).to_have_text(re.compile(r"arguments.replicas\s+Was2\s+Now200"))
    expect(page.get_by_label("Comment")).to_have_value("Too few")

    stop_updates(page)
    demo.agent.revise(proposal, tool_call({"replicas": 2000}))
    press(page, "Approve")
    expect(page.get_by_role("alert")).to_contain_text("Nothing was signed")
    assert demo.agent.status(proposal) == "proposal"


def test_what_is_rejected_on_its_own_page_leaves_the_selection(demo, visitor):
    rejected, _kept = (demo.agent.propose(tool_call({"n": n}, tool="selected")) for n in (1, 2))
    page = visitor("reviewer-1")
    page.goto("/?q=selected")
    page.evaluate("document.getElementById('selection').reset()")
    page.keyboard.type("jxjx")
    expect(page.locator("#selection")).to_contain_text("Selected: 2 ")
    page.goto(rejected["review_url"])
    press(page, "Reject")
    expect(page.get_by_label("Your receipt")).to_be_visible()
    page.goto("/")
    expect(page.locator("#selection")).to_contain_text("Selected: 1 ")
    press(page, "Clear")
