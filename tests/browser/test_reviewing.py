"""The inbox and the ways forward from trouble, in Chromium."""

import re

from playwright.sync_api import expect

from tests.browser.conftest import press, stop_updates
from tests.support.clients import STRANGER, tool_call, transfer


def poll(page):
    """As the list does by itself every two seconds."""
    page.evaluate("htmx.ajax('GET', location.href, {source: '#list', swap: 'none'})")


def test_a_batch_by_keyboard_alone_is_all_or_none(demo, visitor):
    plain, revised = (demo.agent.propose(tool_call({"n": n}, tool="together")) for n in (1, 2))
    warned = demo.agent.propose(transfer("5.00", payee=STRANGER | {"name": "Together Ltd"}))
    page = visitor("reviewer-1")
    page.goto("/")
    page.keyboard.press("?")
    expect(page.get_by_role("dialog")).to_contain_text("No shortcut signs")
    page.keyboard.press("Escape")
    page.keyboard.type("/together\n")
    page.wait_for_url(re.compile("q=together"))

    page.keyboard.press("*")
    expect(page.get_by_text("Select all skips these rows")).to_be_visible()
    expect(page.locator("#selection")).to_be_hidden()
    page.keyboard.type("jxjxjxb")
    page.wait_for_url(re.compile("/batch"))
    expect(page.locator(".batch > li")).to_have_count(3)
    stop_updates(page)
    demo.agent.revise(revised, tool_call({"n": 200}, tool="together"))
    page.keyboard.type("a\n")
    expect(page.get_by_role("alert")).to_contain_text(re.compile(r"Nothing was signed.*n=200\)\. It changed", re.S))
    assert [demo.agent.status(each) for each in (plain, warned)] == ["proposal"] * 2

    page.wait_for_load_state()
    page.keyboard.type("a\n")
    expect(page.get_by_role("heading", level=1)).to_have_text("Reviewer 1 approved")
    assert [demo.agent.status(each) for each in (plain, revised)] == ["authorized", "proposal"]
    assert demo.agent.outcome(warned)["status"] == "succeeded"
    expect(page.locator(".status.succeeded")).to_be_visible()

    page.go_back()
    expect(page.locator("#signed")).to_contain_text("You approved")
    expect(page.locator("main")).not_to_contain_text("Nothing was signed")


def test_select_all_skips_what_was_not_checked_and_keeps_to_one_action(demo, visitor):
    paid = demo.agent.propose(transfer("3.21", expires_in=600))
    call = demo.agent.propose(tool_call({"command": "rm -rf ~/supplies"}, tool="Bash"))
    page = visitor("reviewer-1")
    page.goto("/?q=supplies")
    page.locator("#list").hover()  # so that no refresh replaces the rows
    payment, command = (page.locator(f"#p-{each['id']} input") for each in (paid, call))
    expect(page.locator(f"#p-{call['id']}")).to_contain_text("Not checked")
    for _ in range(2):
        page.get_by_label("Select every bank transfer without warnings").check()
        expect(payment).to_be_checked()
        expect(command).not_to_be_checked()
        page.keyboard.press("*")
        command.evaluate("box => delete box.dataset.byHand")  # as if a rule had checked it

    command.check()
    page.reload()
    page.keyboard.press("*")
    expect(page.locator("#selection")).to_contain_text("Selected: 1 ")
    expect(payment).not_to_be_checked()
    press(page, "Clear")


def test_no_more_than_100_are_selected_across_pages(demo, visitor):
    for n in range(101):
        demo.agent.propose(tool_call({"n": n}, tool="many", expires_in=80 * 86400))
    page = visitor("reviewer-2")
    page.goto("/?q=many")
    for count in (50, 100):
        page.locator(".pick input").evaluate_all("boxes => boxes.forEach(box => box.click())")
        expect(page.locator("#selection")).to_contain_text(f"Selected: {count}")
        with page.expect_navigation():
            page.get_by_role("link", name="Next page").click()
    page.locator(".pick input").click()
    press(page, "Review selected")
    press(page, "Approve these 100")
    expect(page.locator(".status.authorized")).to_have_count(100)


def test_the_list_updates_without_moving_what_is_under_the_pointer(demo, visitor):
    leaving, aimed_at = (demo.agent.propose(tool_call({"n": n}, tool="live")) for n in (1, 2))
    page = visitor("reviewer-1")
    page.goto("/?q=live")
    rows, row = page.locator(".rows > li"), page.locator(f"#p-{aimed_at['id']}")
    row.get_by_role("checkbox").check()
    place = row.bounding_box()

    demo.agent.act(leaving, "withdraw")
    demo.agent.propose(tool_call({"n": 3}, tool="live", expires_in=600))
    expect(rows).to_have_text([re.compile(f"n={n}") for n in (1, 2, 3)])
    expect(rows.first).to_have_class("gone")
    assert row.bounding_box() == place

    page.mouse.move(0, 0)
    poll(page)
    expect(rows).to_have_text([re.compile(f"n={n}") for n in (3, 2)])
    expect(row.get_by_role("checkbox")).to_be_checked()
    expect(row.get_by_role("checkbox")).to_be_focused()
    press(page, "Clear")


def test_an_ended_session_keeps_the_comment_which_then_reaches_the_agent(demo, visitor):
    proposal = demo.agent.propose(tool_call())
    page = visitor("reviewer-2")
    page.goto(proposal["review_url"])
    press(page, "Request changes")
    expect(page.get_by_role("alert")).to_contain_text("Say in the comment")
    page.keyboard.type("Use a canary")
    page.context.clear_cookies(name="sessionid")
    press(page, "Request changes")

    expect(page.get_by_role("alert")).to_contain_text("Your session has ended")
    press(page, "Sign in")
    expect(page.get_by_label("Comment")).to_have_value("Use a canary")
    press(page, "Request changes")
    expect(page.get_by_label("Your receipt")).to_contain_text("You requested changes")
    assert "Use a canary" in demo.agent.read(proposal)["reason"]
    page.get_by_role("link", name="Next proposal").click()
    expect(page.get_by_text("What will happen")).to_be_visible()


def test_a_browser_without_passkeys_is_told_so(demo, visitor):
    page = visitor("reviewer-2")
    page.goto(demo.agent.propose(tool_call())["review_url"])
    page.evaluate("window.PublicKeyCredential = undefined")
    press(page, "Approve")
    expect(page.get_by_role("alert")).to_contain_text("This browser cannot use passkeys")


def test_the_worker_draws_the_invoice_beside_the_payment(visitor):
    page = visitor("reviewer-2")
    page.goto("/?q=7930")
    page.get_by_role("link", name="€7,930.00").click()
    invoice = page.get_by_alt_text("Page 1 of 5512.pdf")
    expect(invoice).to_have_js_property("naturalWidth", 1400)
    payment = page.locator(".act").bounding_box()
    place = invoice.bounding_box()
    assert place["x"] > payment["x"] + payment["width"]
    assert place["width"] > 500
    invoice.click(position={"x": 100, "y": 100})
    assert invoice.bounding_box()["width"] == 2 * place["width"]
    expect(page.locator(".accounts")).to_be_in_viewport()

    page.set_viewport_size({"width": 390, "height": 800})
    for name in ("Approve", "Reject"):
        expect(page.get_by_role("button", name=name)).to_be_in_viewport(ratio=1)
