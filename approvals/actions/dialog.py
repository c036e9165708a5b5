"""What the browser's own dialog says of a payment.

Passkeys sign these strings, and the verifier works them out again from old documents, so they must never change.
"""

import re

from approvals import actions
from approvals.actions import accounts
from approvals.core import exceptions
from audit.proof.canonical import JSON
from audit.proof.payment_dialog import PaymentDialog

_MAX_LENGTH = 300
# These hide or reorder text. They are spelt out because Unicode's categories change from one version to the next.
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u00ad\u061c\u200b-\u200f\u2028-\u202e\u2060-\u206f\ufeff]")


def of(document: JSON) -> PaymentDialog | None:
    """None if it is no payment. The account comes first, so that a long name cannot push it out of view."""
    try:
        payment = actions.payment_of(document, has_amount=True)
    except exceptions.InvalidInput:
        return None
    if not payment:
        return None
    account = "" if accounts.is_identifier(payment.account) else payment.display_account
    payee = ", ".join(filter(None, (account, payment.payee)))
    debited = document["target"]["account"]
    return PaymentDialog(
        payment.decimal_amount,
        payment.currency,
        _one_line(payee or document["action"]),
        _one_line(accounts.display(debited)) if debited else "No account named",
    )


def _one_line(text: str) -> str:
    escaped = _CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
    return escaped if len(escaped) <= _MAX_LENGTH else escaped[: _MAX_LENGTH - 1] + "…"
