from playwright.sync_api import expect

from tests.browser.conftest import press
from tests.browser.test_every_page import faults
from tests.permissions.support import is_covered, write


def test_one_touch_allows_similar_calls_until_a_colleague_revokes_that(demo, visitor):
    call, page = demo.agent.propose(write()), visitor("reviewer-1")
    page.goto(call["review_url"])
    page.get_by_text("Approve and allow similar…").click()
    expect(page.locator("#similar")).to_contain_text("path is /srv/app or anything inside it")
    found = faults(page)
    press(page, "Approve and allow similar")
    expect(page.get_by_text("You approved")).to_be_visible()
    assert demo.agent.status(call) == "authorized"
    assert is_covered(demo.agent)

    colleague = visitor("reviewer-2")
    colleague.goto("/")
    colleague.get_by_role("link", name="Permissions", exact=True).click()
    expect(colleague.locator("main")).to_contain_text("1 used, 49 left")
    found += faults(colleague)
    press(colleague, "Revoke this permission")
    expect(colleague.locator("#permission")).to_contain_text("Reviewer 2 revoked it")
    assert not is_covered(demo.agent)
    assert not found, "\n".join(found)
