"""Chromium with a virtual authenticator, against the real web server, worker and bank."""

import json
from concurrent.futures import ThreadPoolExecutor

from playwright.sync_api import expect

from tests.browser.conftest import press, stop_updates
from tests.support.clients import STRANGER, item, tool_call, transfer


def test_an_agent_proposes_a_person_signs_the_worker_pays_and_the_timeline_shows_it(demo, visitor):
    page = visitor("reviewer-1")
    page.goto("/")
    press(page, "Sign out")
    press(page, "Sign in")
    page.wait_for_url("/")

    proposal = demo.agent.propose(
        transfer(1250, payee={"name": "Example Supplies GmbH", "iban": "de89 3704 0044 0532 0130 00"})
    )
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(demo.agent.outcome, proposal, 40)
        page.get_by_role("link", name="€1,250.00 to Example Supplies GmbH").click()
        expect(page.get_by_text("DE89 3704 0044 0532 0130 00")).to_be_visible()
        press(page, "Approve €1,250.00 to Example Supplies GmbH")
        heard = waiting.result()

    [payment] = demo.payments(proposal)
    assert (heard["status"], payment["amount"], payment["fingerprint"]) == (
        "succeeded",
        "1250.00",
        proposal["fingerprint"],
    )
    expect(page.locator(".decision")).to_contain_text(heard["result"]["reference"])
    page.get_by_role("link", name="Sandbox bank").click()
    expect(page.get_by_text("1250.00 EUR to Example Supplies GmbH")).to_be_visible()

    officer = visitor("compliance")
    officer.goto("/")
    officer.get_by_role("link", name="Timeline").click()
    for step in ("payables-agent proposed", "Reviewer 1 signed to approve", "The worker sent", "The worker reported"):
        expect(officer.get_by_text(f"{step} €1,250.00 to Example Supplies GmbH")).to_be_visible()


def test_two_people_sign_a_large_payment_and_one_may_reject(demo, visitor):
    paid, stopped = (demo.agent.propose(transfer("25000.00", payee=STRANGER)) for _ in range(2))
    for handle, proposal, button, shown in [
        ("reviewer-1", paid, "Approve", "Reviewer 1 approved"),
        ("reviewer-2", paid, "Approve", "Succeeded"),
        ("reviewer-2", stopped, "Reject", "Rejected"),
    ]:
        page = visitor(handle)
        page.goto(proposal["review_url"])
        press(page, button)
        expect(page.locator(".decision")).to_contain_text(shown)
    assert (len(demo.payments(paid)), demo.agent.status(stopped)) == (1, "rejected")


def test_a_click_after_a_lost_reply_does_not_say_that_nothing_was_signed(demo, visitor):
    proposal = demo.agent.propose(transfer("3.00"))
    page = visitor("reviewer-1")
    page.goto(proposal["review_url"])
    stop_updates(page)
    page.route("**/sign/finish", lambda route: (route.fetch(), route.abort()), times=1)
    press(page, "Approve")
    expect(page.get_by_role("alert")).to_contain_text("did not answer")
    press(page, "Approve")

    expect(page.get_by_role("alert")).to_contain_text("changed nothing")
    expect(page.locator(".decision")).to_contain_text("Succeeded")


def test_the_page_signs_nothing_but_what_it_showed(demo, visitor):
    shown, other = demo.agent.propose(tool_call()), demo.agent.propose(tool_call())
    page = visitor("reviewer-1")
    page.goto(shown["review_url"])
    swapped = {"decision": "approve", "items": [item(other)]}
    page.route("**/sign/begin", lambda route: route.continue_(post_data=json.dumps(swapped)), times=1)
    press(page, "Approve")

    expect(page.get_by_role("alert")).to_contain_text("something other than what this page shows")
    assert demo.agent.status(other) == "proposal"


def test_without_user_verification_nothing_is_signed(demo, visitor):
    proposal = demo.agent.propose(tool_call())
    page = visitor("reviewer-3")
    page.devtools.send("WebAuthn.setUserVerified", page.authenticator | {"isUserVerified": False})
    page.goto(proposal["review_url"])
    press(page, "Approve")

    expect(page.get_by_role("alert")).to_contain_text("nothing was signed")
    assert demo.agent.status(proposal) == "proposal"
