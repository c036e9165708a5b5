"""What a verifier has to know of actions and policies. The log knows neither, so its caller passes them in."""

from collections.abc import Callable
from datetime import timedelta
from typing import NamedTuple

from audit.proof.canonical import JSON
from audit.proof.payment_dialog import PaymentDialog


class PermissionLimits(NamedTuple):
    times: int
    total: int  # in minor units
    duration: timedelta


class Interpreter(NamedTuple):
    payment_dialog: Callable[[JSON], PaymentDialog | None]  # of a document
    # Takes a policy's source, a document and its assessment as JSON, and whether the two were made together.
    # Returns how they disagree with that policy, if they do.
    replay: Callable[[str, bytes, bytes, bool], str | None]
    permission_limits: Callable[[JSON], PermissionLimits]  # of the parameters of a standing permission
    # Takes those parameters, a document, its checks and any source of their policy. Returns why it is not covered.
    permission_mismatch: Callable[[JSON, JSON, list[JSON], str | None], str]
    amount: Callable[[JSON], int]  # of a document, in minor units. Zero if it is no payment
