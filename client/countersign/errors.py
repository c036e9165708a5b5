from countersign.results import JSON, Proposal, Status


class CountersignError(Exception):
    pass


class Refused(CountersignError):
    """The console said no to a request, and changed nothing."""

    def __init__(self, problem: JSON, retry_after: float | None = None) -> None:
        super().__init__(problem, retry_after)
        self.problem, self.retry_after = problem, retry_after
        self.status: int = problem["status"]
        self.code: str = problem["code"]
        self.field: str | None = problem.get("field")

    def __str__(self) -> str:
        return f"{self.problem['detail']} ({self.code})"


class Unreachable(CountersignError):
    """No answer came, so the request may or may not have arrived. Repeat it under `key`, or `find` that."""

    def __init__(self, message: str, key: str | None = None) -> None:
        super().__init__(message)
        self.key = key


class Mismatch(CountersignError):
    """What came back is not what was signed, or not what this call can act on."""


class NotRun(CountersignError):
    """A gated function was not run by this call. Each subclass is one reason."""

    def __init__(self, proposal: Proposal) -> None:
        super().__init__(proposal)
        self.proposal = proposal

    def __str__(self) -> str:
        return f"Not run. {self.proposal.reason}"


class Pending(NotRun):
    """The time ran out while it waited for reviewers, a budget or the end of a freeze. No one has said no."""

    def __str__(self) -> str:
        return f"Not run yet, and not rejected: it is still waiting at {self.proposal.review_url}"


class ChangesRequested(NotRun):
    pass


class Denied(NotRun):
    """By policy."""


class Rejected(NotRun):
    """By a reviewer."""


class Expired(NotRun):
    pass


class Withdrawn(NotRun):
    pass


class Failed(NotRun):
    """An earlier call took the authorization, and reported that nothing happened."""


class AlreadyDone(NotRun):
    def __str__(self) -> str:
        return "Not run again: an earlier attempt at this very call succeeded."


class OutcomeUnknown(NotRun):
    def __str__(self) -> str:
        return "Not run again: an earlier attempt began, and may or may not have taken effect. Do not repeat it."


_BY_STATUS: dict[Status, type[NotRun]] = {
    Status.PROPOSAL: Pending,
    Status.UNFUNDED: Pending,
    Status.AUTHORIZED: Pending,
    Status.CHANGES_REQUESTED: ChangesRequested,
    Status.DENIED: Denied,
    Status.REJECTED: Rejected,
    Status.EXPIRED: Expired,
    Status.WITHDRAWN: Withdrawn,
    Status.FAILED: Failed,
    Status.SUCCEEDED: AlreadyDone,
    Status.EXECUTING: OutcomeUnknown,
    Status.INDETERMINATE: OutcomeUnknown,
}


def not_run(proposal: Proposal) -> NotRun:
    return _BY_STATUS.get(proposal.status, NotRun)(proposal)
