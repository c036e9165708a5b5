"""Chromium's own Secure Payment Confirmation, through the real pages."""

import json

import pytest
from playwright.sync_api import expect

from approvals.demo import programs
from audit.proof.canonical import from_b64url
from tests.browser.conftest import _AUTHENTICATOR, _OFFLINE, press
from tests.review.test_browser_confirmation import RULE, SHOWN
from tests.support.clients import STRANGER, ok, tool_call, transfer
from tests.support.console import DEMO_POLICY
from tests.support.demo import Demo, eventually

_FEATURES = [
    "--enable-features=SecurePaymentConfirmationBrowser,SecurePaymentConfirmationDebug",
    "--enable-blink-features=SecurePaymentConfirmation",
]
DEMANDED = "To be confirmed"


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """One of its own, as it has another policy, and its people's passkeys are made in another browser."""
    policy = tmp_path_factory.mktemp("policy") / "policy.yaml"
    policy.write_text(f'{DEMO_POLICY}{RULE}    when: parameters.reference.startsWith("{DEMANDED}")\n', "utf-8")
    with Demo(tmp_path_factory.mktemp("demo"), f"--policy={policy}") as demo:
        yield demo


@pytest.fixture(scope="module")
def enrol(chromium, demo, tmp_path_factory):
    """Chromium keeps its list of payment passkeys in a profile, so this needs a persistent one."""
    context = chromium.browser_type.launch_persistent_context(
        tmp_path_factory.mktemp("profile"),
        executable_path=programs.chromium(),
        args=_OFFLINE + _FEATURES,
        base_url=demo.url,
    )
    page = context.new_page()
    page.devtools = context.new_cdp_session(page)
    page.devtools.send("WebAuthn.enable")
    page.devtools.send("WebAuthn.addVirtualAuthenticator", {"options": _AUTHENTICATOR})

    def enrol(handle, *, for_payments):
        context.clear_cookies()
        page.devtools.send("Page.setSPCTransactionMode", {"mode": "autoAccept"})
        page.goto(demo.entrance["invitations"][handle])
        page.get_by_label("Let this browser confirm payments").set_checked(for_payments)
        press(page, "Create passkey")
        page.wait_for_url("/")
        return page

    yield enrol
    context.close()


def open_proposal(demo, page, body):
    proposal = demo.agent.propose(body)
    page.goto(proposal["review_url"])
    return proposal


def approve(demo, page, body):
    """Returns the client data that was signed, as the evidence has it."""
    proposal = open_proposal(demo, page, body)
    with page.expect_navigation():
        press(page, "Approve")
    evidence = ok(demo.agent.http.get(f"/api/v1/proposals/{proposal['id']}/evidence"))
    [signature] = [piece for piece in map(json.loads, evidence["contents"].values()) if "credential" in piece]
    return json.loads(from_b64url(signature["credential"]["response"]["clientDataJSON"]))


def test_the_browser_confirms_a_payment_and_all_else_is_signed_as_before(demo, enrol):
    page = enrol("reviewer-1", for_payments=True)
    press(page, "Sign out")
    press(page, "Sign in")
    page.wait_for_url("/")

    shown = approve(demo, page, transfer("1250.00", reference="Confirmed"))["payment"]
    assert (shown["payeeName"], shown["instrument"]["displayName"]) == (SHOWN["payee"], SHOWN["from_account"])
    assert shown["total"] == {"currency": "EUR", "value": "1250.00"}
    eventually(lambda: any(paid["reference"] == "Confirmed" for paid in demo.payments()))
    american = {"name": "Müller & Söhne, Inc.", "routing_number": "021000021", "account_number": "123456789"}
    for currency, payee in (("JPY", STRANGER), ("KWD", american)):
        body = transfer("125", currency=currency, payee=payee, reference=DEMANDED)
        assert approve(demo, page, body)["type"] == "payment.get"
    assert approve(demo, page, tool_call())["type"] == "webauthn.get"

    page.devtools.send("Page.setSPCTransactionMode", {"mode": "autoReject"})
    cancelled = open_proposal(demo, page, transfer("2.00"))
    press(page, "Approve")
    expect(page.locator("[data-error]:visible")).to_contain_text("You closed the payment dialog")
    assert demo.agent.status(cancelled) == "proposal"

    page.devtools.send("Page.setSPCTransactionMode", {"mode": "autoChooseToAuthAnotherWay"})
    assert approve(demo, page, transfer("3.00"))["type"] == "webauthn.get"


def test_an_ordinary_passkey_signs_unless_a_rule_demands_the_dialog(demo, enrol):
    page = enrol("reviewer-2", for_payments=False)
    assert approve(demo, page, transfer("4.00"))["type"] == "webauthn.get"

    demanded = open_proposal(demo, page, transfer("5.00", reference=DEMANDED))
    press(page, "Approve")
    expect(page.locator("[data-error]:visible")).to_contain_text("has to be confirmed in your browser")
    assert demo.agent.status(demanded) == "proposal"
