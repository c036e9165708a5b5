"""The two JSON requests with which a browser signs a decision."""

from typing import Any

from django.http import HttpResponse

from approvals.core import problems, validation
from approvals.core.batching import BatchLoader
from approvals.review import signing
from approvals.views.base import EVERY_ROLE, ConsoleRequest, post_view

_begin = BatchLoader(signing.begin)
# A veto races the worker, so it goes first, and never waits in a transaction with approvals for a budget.
_approve, _veto = BatchLoader(signing.finish, slow=True), BatchLoader(signing.finish)


class FinishInput(validation.StrictModel):
    statement: str
    credential: dict[str, Any]
    effects: dict[str, str] | None = None


@post_view(EVERY_ROLE)
def begin(request: ConsoleRequest) -> HttpResponse:
    intent = validation.validate(signing.DecisionInput, problems.read_body(request))
    return problems.json_response(_begin(signing.BeginRequest(intent, request.person.id))._asdict())


@post_view(EVERY_ROLE)
def finish(request: ConsoleRequest) -> HttpResponse:
    signed = validation.validate(FinishInput, problems.read_body(request))
    load = _approve if '"decision":"approve"' in signed.statement else _veto
    decided = load(signing.SignedStatement(signed.statement, signed.credential, request.person.id, signed.effects))
    return problems.json_response({"items": [{"proposal": each.id, "status": each.status} for each in decided]})
