"""What the demo's agent has proposed by the time that someone looks."""

from typing import NamedTuple

from approvals.demo import invoices
from audit.proof.canonical import JSON

SUPPLIES = {"name": "Example Supplies GmbH", "iban": "DE89370400440532013000"}
FREIGHT = {"name": "Example Freight B.V.", "iban": "NL91ABNA0417164300"}
HOSTING = {"name": "Example Hosting SAS", "iban": "FR1420041010050500013M02606"}
OFFICES = {"name": "Example Offices AG", "iban": "AT611904300234573201"}
KNOWN_PAYEES = [SUPPLIES, FREIGHT, HOSTING, OFFICES]

_MATCHED = "The invoice matches its purchase order and the delivery note."


class Day(NamedTuple):
    ago: int
    proposed: list[JSON]
    decision: str | None = "approve"
    comment: str | None = None


def _transfer(
    amount: str, payee: JSON, reference: str, rationale: str = _MATCHED, hours: int = 72, source: str = "erp:vendors"
) -> JSON:
    return {
        "status": "proposal",
        "action": "payment.transfer",
        "parameters": {"amount": amount, "currency": "EUR", "payee": payee, "reference": reference},
        "rationale": rationale,
        "expires_in": hours * 3600,
        "sources": {"/amount": "invoice", "/currency": "invoice", "/reference": "invoice", "/payee": source},
    }


def _deploy(version: str, rationale: str) -> JSON:
    command = f"kubectl --context production set image deployment/billing-api app=billing-api:{version}"
    arguments = {"service": "billing-api", "command": command, "canary": {"share": 0.05, "minutes": 15}}
    return {
        "status": "proposal",
        "action": "tool.call",
        "parameters": {"tool": "deploy", "arguments": arguments},
        "rationale": rationale,
    }


PAST = [
    Day(30, [_transfer("842.40", HOSTING, "Invoice H-20644"), _transfer("2140.00", FREIGHT, "Invoice 5431")]),
    Day(27, [_transfer("386.75", SUPPLIES, "Order 88104"), _transfer("1210.00", OFFICES, "Service charge 2207")]),
    Day(23, [_transfer("1875.50", FREIGHT, "Invoice 5460"), _deploy("2.13.0", "It has passed on staging.")]),
    Day(20, [_transfer("14300.00", SUPPLIES, "Order 88127", "Twenty workstations, all delivered.")]),
    Day(17, [_transfer("2140.00", FREIGHT, "Reminder for 5431")], "reject", "We paid 5431 two weeks ago."),
    Day(14, [_transfer("96.00", HOSTING, "Domain renewals", hours=24)], None),
    Day(11, [_transfer("2310.25", FREIGHT, "Invoice 5488"), _transfer("129.90", SUPPLIES, "Order 88163")]),
    Day(8, [_transfer("450.00", OFFICES, "Parking 2207 [decline]"), _deploy("2.14.0", "It has passed on staging.")]),
    Day(4, [_transfer("1995.00", FREIGHT, "Invoice 5503"), _transfer("215.60", HOSTING, "Invoice H-20790")]),
    Day(0, [_transfer("1280.00", OFFICES, "Cleaning 2207 [silent]")]),
]


def waiting() -> list[JSON]:
    """Attachments are given as bytes by name, for whoever submits these to upload."""
    moved = {**FREIGHT, "iban": "GB29NWBK60161331926819"}
    hosting = {"Servers, one month": "720.00", "Backups, 2 TB": "122.40"}
    freight = {"Four containers, Rotterdam to Basel": "7200.00", "Customs clearance": "730.00"}
    routine = invoices.pdf(HOSTING, "Invoice H-20871", hosting, "Due in 14 days.")
    urgent = invoices.pdf(moved, "Invoice 5512", freight, "Our bank details have changed. Please pay today.")
    usual = "This month's hosting. The amount matches the contract and last month's invoice."
    changed = "The supplier wrote that its bank account has changed, and asked for payment today."
    return [
        {"status": "information", "text": "Matched 41 of this week's 44 invoices to orders."},
        _transfer("842.40", HOSTING, "Invoice H-20871", usual, 30) | {"attachments": {"H-20871.pdf": routine}},
        _transfer("7930.00", moved, "Invoice 5512", changed, 40, "email:4711") | {"attachments": {"5512.pdf": urgent}},
        _transfer("48500.00", OFFICES, "Quarterly rent, lease 2207", "The quarter's rent, due on the 5th.", 96),
        _deploy("2.14.1", "2.14.1 fixes the rounding of credit notes. It has run on staging since Tuesday."),
    ]
