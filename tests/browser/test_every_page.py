"""Walks every page, by the URL table and by following links: each fits a phone and has no axe violation."""

import re
from urllib.parse import parse_qs, urlsplit

from axe_playwright_python.base import AXE_SCRIPT
from django.urls import URLResolver, get_resolver, resolve
from playwright.sync_api import expect

from tests.browser.conftest import press
from tests.support.clients import tool_call

COMMAND = "rm\u200b -rf " + "/very-long-path" * 60 + " \u202e#"
_LINKS = "[...document.links].filter((a) => a.origin === location.origin).map((a) => a.pathname + a.search)"
_AXE = """async (options) => (await axe.run(options)).violations
    .map((each) => `${each.id}: ${each.nodes.slice(0, 3).map((node) => node.html.slice(0, 150))}`)"""


def fixed_paths(patterns, prefix="/"):
    for each in patterns:
        path = prefix + str(each.pattern)
        if isinstance(each, URLResolver):
            yield from fixed_paths(each.url_patterns, path)
        elif "<" not in path:
            yield path


def faults(page):
    page.set_viewport_size({"width": 390, "height": 800})
    page.emulate_media(color_scheme="light")
    page.evaluate(AXE_SCRIPT)
    found = page.evaluate(_AXE, {"resultTypes": ["violations"]})
    if (width := page.evaluate("document.documentElement.scrollWidth")) > 390:
        found.append(f"{width} pixels wide")
    page.emulate_media(color_scheme="dark")
    found += page.evaluate(_AXE, {"resultTypes": ["violations"], "runOnly": ["color-contrast", "link-in-text-block"]})
    return [f"{page.url} {fault}" for fault in found]


def test_every_page(demo, visitor):
    found, seen, walked = [], set(), []
    for handle in ("admin-1", "compliance"):
        page, queue = visitor(handle), list(fixed_paths(get_resolver().url_patterns))
        while queue:
            address = urlsplit(path := queue.pop(0))
            kind = resolve(address.path).route, *parse_qs(address.query).get("show", [])
            if kind in seen:
                continue
            probe = page.request.get(path, max_redirects=0)
            assert probe.status < 500, path
            if probe.status != 403:
                seen.add(kind)
            if probe.ok and "text/html" in probe.headers["content-type"] and "<main" in probe.text():
                page.goto(path)
                walked.append(address.path)
                queue += page.eval_on_selector_all(
                    "a[href]",
                    "(all) => all.filter((a) => a.origin === location.origin).map((a) => a.pathname + a.search)",
                )
                found += faults(page)
    assert {"/", "/timeline", "/admin/policy", "/admin/drills", "/notifications", "/sign-in"} <= set(walked)
    assert not found, "\n".join(found)


def test_what_no_link_leads_to(demo, visitor):
    nested = {"deep": "end"}
    for _ in range(55):
        nested = {"level": nested}
    awkward = demo.agent.revise(demo.agent.propose(tool_call()), tool_call({"command": COMMAND, **nested}, "awkward"))
    page, found = visitor("reviewer-1"), []
    page.goto(awkward["review_url"])
    expect(page.locator(".arguments")).to_contain_text(COMMAND.encode("unicode_escape").decode())
    found += faults(page)
    for search in ("show=open&q=7930", "show=open&q=1280", "show=closed&q=matched"):
        page.goto(f"/?{search}")
        page.goto(page.locator(".what > a").get_attribute("href"))
        found += faults(page)
    for path in (demo.entrance["invitations"]["admin-2"], "/nowhere", demo.bank_url, "/?q=awkward"):
        page.goto(path)
        found += faults(page)

    page.locator(".pick input").check()
    page.keyboard.press("?")
    found += faults(page)
    page.keyboard.press("Escape")
    press(page, "Review selected")
    page.wait_for_url(re.compile("/batch"))
    found += faults(page)
    press(page, "Reject")
    page.wait_for_url(re.compile("/receipts/"))
    found += faults(page)
    assert not found, "\n".join(found)
