from playwright.sync_api import expect

from tests.browser.conftest import press
from tests.support.clients import tool_call


def test_a_note_reaches_a_colleagues_open_page_and_keeps_their_draft(demo, visitor):
    proposal = demo.agent.propose(tool_call(tool="noted"))
    writer, reader = visitor("reviewer-1"), visitor("reviewer-2")
    for page in (writer, reader):
        page.goto(proposal["review_url"])
    reader.get_by_label("Note to colleagues").fill("Half a thought")
    writer.get_by_label("Note to colleagues").fill("Is this the right service?")
    press(writer, "Add note")

    for page, draft in ((writer, ""), (reader, "Half a thought")):
        expect(page.locator("#notes li")).to_contain_text("Is this the right service?")
        expect(page.get_by_label("Note to colleagues")).to_have_value(draft)
