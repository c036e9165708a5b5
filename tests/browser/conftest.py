import re

import pytest
from playwright.sync_api import expect, sync_playwright

from approvals.demo import programs
from tests.support.demo import Demo

expect.set_options(timeout=15_000)

_OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
_AUTHENTICATOR = {
    "protocol": "ctap2",
    "transport": "internal",
    "hasResidentKey": True,
    "hasUserVerification": True,
    "isUserVerified": True,
}


def stop_updates(page):
    """As if the next click came before the page had heard of a change. It lasts until the page is left."""
    page.evaluate("Object.defineProperty(document, 'hidden', {value: true})")


def press(page, name):
    page.get_by_role("button", name=re.compile(f"^{name}")).click()


@pytest.fixture(scope="package")
def demo(tmp_path_factory):
    with Demo(tmp_path_factory.mktemp("demo")) as demo:
        yield demo


@pytest.fixture(scope="package")
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=programs.chromium(), args=_OFFLINE)


@pytest.fixture(scope="package")
def visitor(chromium, demo):
    """Gives the browser of one of the demo's people, with a virtual authenticator and their passkey in it."""
    pages, errors = {}, []

    def browser_of(handle, link=None, script=None):
        if handle not in pages:
            page = pages[handle] = chromium.new_context(base_url=demo.url).new_page()
            page.set_default_timeout(15_000)
            page.on("pageerror", lambda error: errors.append(error))
            page.on("console", lambda line: "Content Security" in line.text and errors.append(line.text))
            page.devtools = page.context.new_cdp_session(page)
            page.devtools.send("WebAuthn.enable")
            page.authenticator = page.devtools.send("WebAuthn.addVirtualAuthenticator", {"options": _AUTHENTICATOR})
            if script:
                page.add_init_script(script)
            page.goto(link or demo.entrance["invitations"][handle])
            page.get_by_role("button", name="Create passkey").click()
            page.wait_for_url("/")
        pages[handle].set_viewport_size({"width": 1280, "height": 720})
        return pages[handle]

    yield browser_of
    assert not errors
