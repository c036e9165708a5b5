"""What a verifier has to know of actions and policies. The log knows neither, so its caller passes them in."""

from collections.abc import Callable
from typing import NamedTuple

from audit.proof.canonical import JSON
from audit.proof.payment_dialog import PaymentDialog


class Interpreter(NamedTuple):
    payment_dialog: Callable[[JSON], PaymentDialog | None]  # of a document
    # Takes a policy's source, a document and its assessment as JSON, and whether the two were made together.
    # Returns how they disagree with that policy, if they do.
    replay: Callable[[str, bytes, bytes, bool], str | None]
