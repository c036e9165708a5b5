"""When an approval may, or has to, be signed in the browser's payment dialog."""

from collections.abc import Sequence

from approvals.actions import dialog
from approvals.core import exceptions
from approvals.identity import passkeys
from approvals.review.approval_state import ApprovalState, Choice
from audit.content import Contents
from audit.proof import payment_dialog, signatures
from audit.proof.canonical import JSON
from audit.proof.payment_dialog import PaymentDialog

_ONE_AT_A_TIME = "Your browser has to confirm this payment, so approve it by itself on its own page."
_NEEDED = (
    "This payment has to be confirmed in your browser's own payment dialog, so nothing was signed. "
    "Use Chrome or Edge, with a passkey that was created there to confirm payments."
)


def offer(statement: JSON, states: Sequence[ApprovalState], contents: Contents) -> JSON | None:
    """What the page may ask the browser to show. Refuses a statement that needs the dialog and cannot have it."""
    required = [state.proposal for state in states if _is_required(statement, state)]
    if required and not signatures.may_use_dialog(statement):
        detail = f"Nothing was signed, because of {required[0].summary}. {_ONE_AT_A_TIME}"
        raise exceptions.Forbidden("cannot_approve", detail, subject=required[0].id)
    shown = _dialog_for(statement, contents) if states[0].proposal.currency else None
    return shown._asdict() | {"required": bool(required)} if shown else None


def expected(statement: JSON, credential: JSON, contents: Contents) -> PaymentDialog | None:
    """What the browser must have shown, if the credential comes from its dialog."""
    return _dialog_for(statement, contents) if payment_dialog.was_used(credential) else None


def check(statement: JSON, states: Sequence[ApprovalState], *, used_dialog: bool) -> None:
    for state in states:
        if used_dialog and not state.proposal.currency:
            raise passkeys.BadSignature("bad_signature", "This is no payment to confirm.", subject=state.proposal.id)
        if not used_dialog and _is_required(statement, state):
            raise passkeys.BadSignature("not_confirmed", _NEEDED, subject=state.proposal.id)


def _is_required(statement: JSON, state: ApprovalState) -> bool:
    return state.requirement.confirmed_by_browser and statement["decision"] == Choice.APPROVE


def _dialog_for(statement: JSON, contents: Contents) -> PaymentDialog | None:
    if not signatures.may_use_dialog(statement):
        return None
    [item] = statement["items"]
    return dialog.of(contents.json(item["fingerprint"], of=item["proposal"]))
