import pytest
from playwright.sync_api import sync_playwright

from approvals.site import programs

_OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
_AUTHENTICATOR = {
    "protocol": "ctap2",
    "transport": "internal",
    "hasResidentKey": True,
    "hasUserVerification": True,
    "isUserVerified": True,
}


@pytest.fixture(scope="module")
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=programs.chromium(), args=_OFFLINE)


@pytest.fixture(scope="module")
def visitor(chromium, demo):
    """Gives the browser of one of the demo's people, with a virtual authenticator and their passkey in it."""
    pages, errors = {}, []

    def browser_of(handle, link=None):
        if handle not in pages:
            page = pages[handle] = chromium.new_context(base_url=demo.url).new_page()
            page.set_default_timeout(15_000)
            page.on("pageerror", lambda error: errors.append(error))
            page.on("console", lambda line: "Content Security" in line.text and errors.append(line.text))
            page.devtools = page.context.new_cdp_session(page)
            page.devtools.send("WebAuthn.enable")
            page.authenticator = page.devtools.send("WebAuthn.addVirtualAuthenticator", {"options": _AUTHENTICATOR})
            page.goto(link or demo.entrance["invitations"][handle])
            page.get_by_role("button", name="Create passkey").click()
            page.wait_for_url("/")
        return pages[handle]

    yield browser_of
    assert not errors
