"""W3C Secure Payment Confirmation: the browser shows a payment in a dialog, and the passkey signs what it showed."""

import json
from typing import NamedTuple

from audit.proof.canonical import JSON, from_b64url

CLIENT_DATA_TYPE = "payment.get"
# A caller can put these in the dialog too, and they could contradict the payment. The console never does.
_OTHER_TEXT = ("payeeOrigin", "paymentEntitiesLogos")


class PaymentDialog(NamedTuple):
    amount: str  # in major units, with the currency's decimal places
    currency: str
    payee: str  # their account, then their name
    from_account: str


def was_used(credential: JSON) -> bool:
    """Whether an assertion says that it was made in the dialog. Only verifying it shows that this is so."""
    try:
        return bool(json.loads(from_b64url(credential["response"]["clientDataJSON"]))["type"] == CLIENT_DATA_TYPE)
    except LookupError, RecursionError, TypeError, ValueError:
        return False


def mismatch(payment: JSON, expected: PaymentDialog, *, rp_id: str, origin: str) -> str | None:
    """What is wrong with the `payment` member of signed client data, if anything."""
    # Unlike in WebAuthn, any site may call the passkey. Earlier drafts of the standard called rpId rp.
    if {payment[key] for key in ("rpId", "rp") if key in payment} != {rp_id} or payment["topOrigin"] != origin:
        return "The payment was confirmed on another site."
    total, instrument = payment["total"], payment["instrument"]
    shown = PaymentDialog(total["value"], total["currency"], payment.get("payeeName", ""), instrument["displayName"])
    for name, was, should_be in zip(("amount", "currency", "payee", "paying account"), shown, expected, strict=True):
        if was != should_be:
            return f"The browser showed another {name} than the document has."
    has_foreign_icon = instrument["icon"] and not instrument["icon"].startswith(f"{origin}/")
    if has_foreign_icon or instrument.get("details") or any(payment.get(key) for key in _OTHER_TEXT):
        return "The browser showed more than the payment."
    return None
