"""What the codes in a pain.002 mean, from ISO 20022's external code sets."""

import re
from collections.abc import Collection

from approvals.execution.sepa.report_lines import LineKind

SETTLED = ("ACSC", "ACCC")
WRONG_NAME = ("RVNM", "RVMC")

_KINDS = {
    **dict.fromkeys(("RJCT", "CANC"), LineKind.REJECTED),
    **dict.fromkeys(("ACCP", "ACFC", "ACIS", "ACPD", "ACSP", "ACWC", "ACWP", "PART", *SETTLED), LineKind.ACCEPTED),
    **dict.fromkeys(("PATC", "PDNG", "PRES", "RCVD", "RVNA", "RVNC"), LineKind.PENDING),
    **dict.fromkeys((*WRONG_NAME, "RVCM"), LineKind.NAME_DIFFERS),
    "RCVC": LineKind.NAME_MATCHES,
    "ACTC": LineKind.READABLE,
}
_WORDS = {
    "RCVC": "Verification of Payee found that the name is the account holder's",
    "RVNM": "Verification of Payee failed: the name does not match the account holder's",
    "RVMC": "Verification of Payee found only a close match: the name is not quite the account holder's",
    "RVCM": "Verification of Payee found names that do not match the account holders'",
    "RVNA": "Verification of Payee was not possible for this account",
    "RVNC": "Verification of Payee is not finished",
}

# An account or bank that is wrong, closed or blocked. Every copy of a transfer is rejected for that.
_BAD_ACCOUNT = frozenset({"AC01", "AC02", "AC03", "AC04", "AC05", "AC06", "AC07", "AG01", "CNOR", "MD07", "RC01"})
_NO_REASON = frozenset({"MS02", "MS03", "NARR"})
_REPEAT_CODE = re.compile(r"\b(AM05|DU0[1-5]|DUPL|RF01)\b", re.IGNORECASE)
_REPEAT_WORDS = re.compile(
    r"dupli[ck]|doppel|doublon|dubbel|not unique"
    r"|already (?:been )?(?:exist|process|receiv|submit|sent|used|paid|execut|import|upload|seen|book|accept)",
    re.IGNORECASE,
)


def kind_of(code: str) -> LineKind:
    return _KINDS.get(code, LineKind.UNKNOWN)


def in_words(code: str) -> str:
    """The code, with its meaning where the kind of line does not give that."""
    return f"{_WORDS[code]} ({code})." if code in _WORDS else code


def says_repeat(words: str, reasons: Collection[str]) -> bool:
    """Whether a rejection is of a second copy. A reason code goes before the words beside it."""
    return bool(_REPEAT_CODE.search(words) or (_REPEAT_WORDS.search(words) and not holds_for_every_copy(reasons)))


def holds_for_every_copy(reasons: Collection[str]) -> bool:
    return not _BAD_ACCOUNT.isdisjoint(reasons)


def gives_reason(reasons: Collection[str]) -> bool:
    return not _NO_REASON.issuperset(reasons)
