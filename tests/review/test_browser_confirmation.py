"""Secure Payment Confirmation, with real signatures over client data as the W3C standard lays it out."""

import json

import pytest
from django.conf import settings

from approvals import verifier
from approvals.actions import dialog
from approvals.identity import agents, directory
from approvals.policy import budgets
from approvals.policy.rules import Policy
from approvals.policy.yaml_file import ConfigError
from approvals.review.models import Decision
from audit import bundle, export
from audit.content import Contents
from audit.proof import canonical, signatures
from audit.proof.assertions import RelyingParty
from audit.proof.content_reader import VerificationError
from audit.proof.gaps import Gap
from countersign.testing.passkey import PRESENT, Passkey
from tests.audit.evidence import Forgery, agents_copy, findings, key, proven
from tests.oversight.test_erasure import erase
from tests.support.clients import SUPPLIES, ok, refused, tool_call, transfer
from tests.support.console import DEMO_POLICY, intruder, work

RULE = """
  - name: in-the-browser
    title: The browser confirms every payment
    actions: [payment.transfer]
    confirmed_by_browser: true
"""
SHOWN = {
    "amount": "1250.00",
    "currency": "EUR",
    "payee": "DE89 3704 0044 0532 0130 00, Example Supplies GmbH",
    "from_account": "DE02 1203 0000 0000 2020 51",
}
ELSEWHERE = "https://shop.example.org"


def in_dialog(shown=SHOWN, instrument=None, **changes):
    """What a browser adds to the client data."""
    payment = {
        "rpId": settings.RP_ID,
        "topOrigin": settings.ORIGIN,
        "payeeName": shown["payee"],
        "total": {"currency": shown["currency"], "value": shown["amount"]},
        "instrument": {"displayName": shown["from_account"], "icon": f"{settings.ORIGIN}/mark.svg"}
        | (instrument or {}),
    }
    return {"type": "payment.get", "payment": payment | changes}


def wrong_dialogs():
    return [
        (in_dialog(SHOWN | {"amount": "12.50"}), "another amount"),
        (in_dialog(SHOWN | {"currency": "JPY"}), "another currency"),
        (in_dialog(SHOWN | {"payee": SHOWN["payee"].replace("3704", "3705")}), "another payee"),
        (in_dialog(SHOWN | {"payee": SHOWN["payee"].replace("GmbH", "AG")}), "another payee"),
        (in_dialog(SHOWN | {"from_account": "Petty cash"}), "another paying account"),
        (in_dialog(topOrigin=ELSEWHERE), "another site"),
        (in_dialog(rpId="example.org"), "another site"),
        (in_dialog(rp="example.org"), "another site"),
        (in_dialog() | {"origin": ELSEWHERE}, "another site"),
        (in_dialog() | {"rp_id": "example.org"}, "another site"),
        (in_dialog() | {"crossOrigin": True}, "inside a frame"),
        (in_dialog(payeeOrigin=ELSEWHERE), "more than the payment"),
        (in_dialog(instrument={"details": "A test. No money moves."}), "more than the payment"),
        (in_dialog(instrument={"icon": f"{ELSEWHERE}/refund.png"}), "more than the payment"),
        (in_dialog() | {"challenge": "AAAA"}, "another challenge"),
        (in_dialog() | {"flags": PRESENT}, "not present and verified"),
        ({"type": "payment.get"}, "malformed"),
    ]


def sign_again(forgery, person, **client_data):
    old = forgery.body("review.approved")["signature"]
    statement = json.loads(forgery.contents.pop(old))["statement"]
    options = {"challenge": canonical.b64url(signatures.challenge_of(statement)), "rpId": settings.RP_ID}
    credential = person.passkey.get(options, **client_data)
    new = forgery.store(signatures.assemble(RelyingParty(settings.RP_ID, settings.ORIGIN), statement, credential))
    forgery.edit("review.approved", signature=new)
    forgery.edit("proposal.authorized", signatures=[new])
    return forgery.signed()


def test_a_confirmed_payment_is_sent_and_its_evidence_says_which_it_was(console, agent, reviewer, bank):
    confirmed, ordinary = agent.propose(), agent.propose()
    assert ok(reviewer.begin("approve", confirmed))["payment"] == SHOWN | {"required": False}
    reviewer.decide("approve", confirmed, **in_dialog())
    reviewer.approve(ordinary)
    work(bank)

    assert agent.status(confirmed) == agent.status(ordinary) == "succeeded"
    assert "Their browser showed" in proven(confirmed)
    assert "Their browser showed" in findings(agents_copy(agent, confirmed))
    assert "Their browser showed" not in proven(ordinary)
    assert "confirmed by the browser" in console.compliance.page(f"/proposals/{confirmed['id']}/case")


def test_signing_and_the_verifier_refuse_a_dialog_that_is_not_the_documents(agent, reviewer):
    proposal = agent.propose()
    for client_data, words in wrong_dialogs():
        problem = refused(reviewer.finish(reviewer.sign("approve", proposal, **client_data)), 403, "bad_signature")
        assert words in problem["detail"]
    signed = reviewer.sign("approve", proposal, **in_dialog())
    other_key = Passkey(settings.ORIGIN).get({"challenge": "", "rpId": settings.RP_ID})
    signed["credential"]["response"]["signature"] = other_key["response"]["signature"]
    refused(reviewer.finish(signed), 403, "bad_signature")

    reviewer.decide("approve", proposal, **in_dialog())
    assert findings(sign_again(Forgery(proposal), reviewer, **in_dialog()))
    for client_data, words in wrong_dialogs():
        with pytest.raises(VerificationError, match=words):
            findings(sign_again(Forgery(proposal), reviewer, **client_data))


def test_the_dialog_stands_only_for_approving_one_payment(agent, reviewer):
    payment, other, call = agent.propose(), agent.propose(), agent.propose(tool_call())
    for decision, *proposals in [("reject", payment), ("approve", payment, other), ("approve", call)]:
        assert ok(reviewer.begin(decision, *proposals))["payment"] is None
        refused(reviewer.finish(reviewer.sign(decision, *proposals, **in_dialog())), 403, "bad_signature")
    refused(reviewer.sign_in(**in_dialog()), 403, "bad_signature")


def test_a_rule_demands_it_of_every_signer(console, agent, reviewer, bank):
    console.add_rules(RULE + "    require: {any: 2}\n")
    proposal, other = agent.propose(), agent.propose()
    assert "in the payment dialog of Chrome or Edge" in reviewer.page(proposal)
    assert ok(reviewer.begin("approve", proposal))["payment"]["required"]
    refused(reviewer.begin("approve", proposal, other), 403, "cannot_approve")
    reviewer.decide("approve", proposal, **in_dialog())
    refused(console.second.finish(console.second.sign("approve", proposal)), 403, "not_confirmed")
    console.second.decide("approve", proposal, **in_dialog())
    reviewer.decide("reject", other)
    work(bank)

    assert (agent.status(proposal), agent.status(other)) == ("succeeded", "rejected")
    assert "succeeded" in proven(proposal)
    assert Contents().json(proposal["assessment"], of="")["format"] == "countersign/assessment/v2"


def test_the_verifier_holds_a_signature_to_the_rule(console, agent, reviewer):
    console.add_rules(RULE)
    reviewer.decide("approve", proposal := agent.propose(), **in_dialog())
    with pytest.raises(VerificationError, match="quorum was not met"):
        findings(sign_again(Forgery(proposal), reviewer))


def test_a_rule_adopted_after_signing_sends_it_back_to_review(console, agent, reviewer, bank):
    reviewer.approve(proposal := agent.propose())
    console.add_rules(RULE)
    work(bank)
    proposal = agent.read(proposal)
    assert proposal["status"] == "proposal"
    reviewer.decide("approve", proposal, **in_dialog())
    work(bank)
    assert "status is succeeded" in proven(proposal)


def test_the_recheck_reads_the_dialog_from_the_signature_itself(console, agent, reviewer, bank, monkeypatch):
    misrecorded, misled = agent.propose(), agent.propose()
    reviewer.approve(misrecorded)
    with intruder(Decision._meta.db_table):
        decision = Decision.objects.get(proposal=misrecorded["id"])
        decision.confirmed_by_browser = True
        decision.save()
    with monkeypatch.context() as web_server:  # one that shows, and takes, a smaller amount
        honest = dialog.of
        web_server.setattr(dialog, "of", lambda document: honest(document)._replace(amount="12.50"))
        reviewer.decide("approve", misled, **in_dialog(SHOWN | {"amount": "12.50"}))
    work(bank)

    assert agent.status(misrecorded) == agent.status(misled) == "authorized"
    assert {event.body["cause"] for event in console.events() if event.kind.name == "console.alarm"} == {
        "a stored signature was made otherwise than is recorded",
        "a stored signature does not verify",
    }


def test_erasing_the_payment_erases_the_signature_that_names_its_payee(console, agent, reviewer, bank):
    reviewer.decide("approve", proposal := agent.propose(), comment="Checked.", **in_dialog())
    work(bank)
    signature = Decision.objects.get(proposal=proposal["id"]).signature
    forgery = Forgery(proposal)
    forgery.leave_out(signature, "erased")
    with pytest.raises(VerificationError, match="signature was left out"):
        findings(forgery.signed())

    erase(console, proposal)
    assert signature in bundle.build(proposal["id"])["erased"]
    assert "The signature was erased" in proven(proposal)
    assert "The signature was erased" in findings(agents_copy(agent, proposal))
    assert "The evidence is valid" in console.compliance.page(f"/proposals/{proposal['id']}/case")
    assert reviewer.get(f"/proposals/{proposal['id']}/receipts/{signature[7:]}").status_code == 410
    assert verifier.verify_export(export.lines(), key()).log.gaps[Gap.SIGNATURE] == 1


def test_the_rule_is_for_payments():
    with pytest.raises(ConfigError, match=r"tool\.call is no payment"):
        Policy(DEMO_POLICY + RULE.replace("    actions: [payment.transfer]\n", ""))


@pytest.mark.parametrize(
    ("body", "amount", "payee"),
    [
        (transfer("1250", currency="JPY"), "1250", SHOWN["payee"]),
        (transfer("1.25", currency="KWD"), "1.250", SHOWN["payee"]),
        (transfer(payee=SUPPLIES | {"name": "A\u202eB"}), "1250.00", "DE89 3704 0044 0532 0130 00, A\\u202eB"),
    ],
)
def test_what_the_dialog_says_never_changes(agent, reviewer, body, amount, payee):
    """Old signatures are over these very strings."""
    proposal = agent.propose(body)
    shown = ok(reviewer.begin("approve", proposal))["payment"]
    assert (shown["amount"], shown["payee"]) == (amount, payee)


MAPPED = """
actions:
  payment.transfer: {executor: bank, account: DE02120300000000202051}
  shop.refund:
    mode: gate
    account: shop
    summary: Refund
    schema: {type: object, properties: {cents: {type: integer}, order: {type: string}}}
    payment: {amount: /cents, unit: minor, currency: USD, payee: /order}
  cloud.spend:
    mode: gate
    summary: Spend
    schema: {type: object, properties: {amount: {type: string}, currency: {type: string}}}
  stock.note:
    mode: gate
    summary: Note
    schema: {type: object, properties: {amount: {type: string}, currency: {type: string}}}
    payment: false
rules:
  - {name: browser, title: Confirmed, actions: [payment.transfer, shop.refund, cloud.spend], confirmed_by_browser: true}
"""


def test_every_kind_of_payment_is_confirmed_rechecked_and_verified(console, reviewer, bank):
    console.adopt(MAPPED)
    agent = console.add_agent(actions=["payment.transfer", "shop.refund", "cloud.spend", "stock.note"])
    for holder in ("shop", agents.authenticate(f"Bearer {agent.token}", directory.current()).id):
        for currency in ("EUR", "USD"):
            console.change(budgets.set_budget, holder=holder, currency=currency, period="month", limit=100_00)

    def paying(**account):
        return transfer("12.50", currency="EUR", payee={"name": "Acme", **account})

    def custom(action, **parameters):
        return {"status": "proposal", "action": action, "parameters": parameters}

    ours = SHOWN | {"amount": "12.50"}
    in_dollars = ours | {"currency": "USD"}
    for body, shown in [
        (
            paying(routing_number="021000021", account_number="123456789"),
            ours | {"payee": "Routing 021000021, account 123456789, Acme"},
        ),
        (
            paying(sort_code="601613", account_number="31926819"),
            ours | {"payee": "Sort code 60-16-13, account 31926819, Acme"},
        ),
        (paying(bic="BOTKJPJT", account_number="1234567"), ours | {"payee": "BIC BOTKJPJT, account 1234567, Acme"}),
        (custom("shop.refund", cents=1250, order="Ord-7"), in_dollars | {"payee": "Ord-7", "from_account": "shop"}),
        (
            custom("cloud.spend", amount="12.5", currency="USD"),
            in_dollars | {"payee": "cloud.spend", "from_account": "No account named"},
        ),
    ]:
        proposal = agent.propose(body)
        assert ok(reviewer.begin("approve", proposal))["payment"] == shown | {"required": True}
        refused(
            reviewer.finish(reviewer.sign("approve", proposal, **in_dialog(shown | {"amount": "1250"}))),
            403,
            "bad_signature",
        )
        reviewer.decide("approve", proposal, **in_dialog(shown))
        if body["action"] == "payment.transfer":
            work(bank)
        else:
            ok(agent.act(proposal, "claim"))
        assert "The log has it carried out" in proven(proposal)

    note = agent.propose(custom("stock.note", amount="12.5", currency="USD"))
    shown = in_dollars | {"payee": "stock.note", "from_account": "No account named"}
    refused(reviewer.finish(reviewer.sign("approve", note, **in_dialog(shown))), 403, "bad_signature")
