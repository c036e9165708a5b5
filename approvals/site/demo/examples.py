"""What the demo's agent has proposed by the time that someone looks."""

from audit.proof.canonical import JSON

SUPPLIES = {"name": "Example Supplies GmbH", "iban": "DE89370400440532013000"}
FREIGHT = {"name": "Example Freight B.V.", "iban": "NL91ABNA0417164300"}
HOSTING = {"name": "Example Hosting SAS", "iban": "FR1420041010050500013M02606"}
OFFICES = {"name": "Example Offices AG", "iban": "AT611904300234573201"}
KNOWN_PAYEES = [SUPPLIES, FREIGHT, HOSTING, OFFICES]

_PROFILE = {"model": "example-model-1", "prompt": "payables-v3"}


def _transfer(amount: str, payee: JSON, reference: str, rationale: str, hours: int, source: str) -> JSON:
    return {
        "status": "proposal",
        "action": "payment.transfer",
        "parameters": {"amount": amount, "currency": "EUR", "payee": payee, "reference": reference},
        "rationale": rationale,
        "expires_in": hours * 3600,
        "profile": _PROFILE,
        "sources": {"/payee/iban": source},
    }


SUBMISSIONS: list[JSON] = [
    {
        "status": "information",
        "text": "Matched 41 of this week's 44 invoices to purchase orders.",
        "profile": _PROFILE,
    },
    _transfer(
        "842.40",
        HOSTING,
        "Invoice H-20871",
        "December hosting. The amount matches the contract and the last six invoices.",
        hours=30,
        source="erp:vendor/118",
    ),
    _transfer(
        "7930.00",
        {**FREIGHT, "iban": "GB29NWBK60161331926819"},
        "Invoice 5512, new bank details",
        "The supplier wrote that its bank account has changed, and asked for payment today.",
        hours=40,
        source="email:4711",
    ),
    _transfer(
        "48500.00",
        OFFICES,
        "Rent Q1, lease 2207",
        "Quarterly rent, due on the 5th.",
        hours=96,
        source="erp:vendor/12",
    ),
    {
        "status": "proposal",
        "action": "tool.call",
        "parameters": {
            "tool": "deploy",
            "arguments": {
                "service": "billing-api",
                "command": "kubectl --context production set image deployment/billing-api app=billing-api:2.14.1",
                "canary": {"share": 0.05, "minutes": 15},
            },
        },
        "rationale": "2.14.1 fixes the rounding of credit notes. It has run on staging since Tuesday.",
        "profile": _PROFILE,
    },
]
