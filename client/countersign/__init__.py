"""Lets an agent ask a Countersign console for approval."""

from countersign.clients import AsyncClient, Client
from countersign.errors import (
    AlreadyDone,
    ChangesRequested,
    CountersignError,
    Denied,
    Expired,
    Failed,
    Mismatch,
    NotRun,
    OutcomeUnknown,
    Pending,
    Refused,
    Rejected,
    Unreachable,
    Withdrawn,
)
from countersign.functions import gate
from countersign.gating import context
from countersign.results import Change, Changes, Claim, Page, Proposal, Status

__all__ = [
    "AlreadyDone",
    "AsyncClient",
    "Change",
    "Changes",
    "ChangesRequested",
    "Claim",
    "Client",
    "CountersignError",
    "Denied",
    "Expired",
    "Failed",
    "Mismatch",
    "NotRun",
    "OutcomeUnknown",
    "Page",
    "Pending",
    "Proposal",
    "Refused",
    "Rejected",
    "Status",
    "Unreachable",
    "Withdrawn",
    "context",
    "gate",
]
