from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.browser.conftest import press
from tests.support.clients import STRANGER, transfer


def test_a_compliance_officer_goes_from_a_search_to_a_verified_bundle(demo, visitor, tmp_path):
    proposal = demo.agent.propose(transfer(payee=STRANGER, rationale="For the okapi", profile={"model": "large-2"}))
    reviewer = visitor("reviewer-1")
    reviewer.goto(proposal["review_url"])
    press(reviewer, "Approve")
    demo.agent.outcome(proposal)
    page = visitor("compliance")
    page.goto("/timeline")
    page.locator(".entries summary").first.click()
    expect(page.get_by_text("is in the log")).to_be_visible()
    page.get_by_role("searchbox").fill("okapi")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="€1,250.00 to Example Stranger Ltd").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the evidence bundle").click()
    download.value.save_as(file := tmp_path / "bundle.json")
    assert "The quorum (reviewer) was met" in demo.run("verify", file, "--key", demo.entrance["verifier_key"]).stdout

    page.set_viewport_size({"width": 390, "height": 800})
    pages = [f"/timeline/{name}" for name in ("search?payee=example", "oversight", "authority", "records", "health")]
    for number, path in enumerate([page.url, *pages]):
        page.emulate_media(color_scheme="dark" if number % 2 else "light")
        page.goto(path)
        assert page.evaluate("document.documentElement.scrollWidth") == 390, path
        results = Axe().run(page)
        assert not results.violations_count, results.generate_report()

    with page.expect_download() as download:
        page.get_by_role("link", name="Export the whole log").click()
    download.value.save_as(file)
    assert demo.run("verify", file, "--key", demo.entrance["verifier_key"]).returncode == 0
