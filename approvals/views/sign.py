from typing import Any

from django.http import HttpResponse

from approvals import problems, refusals
from approvals.review import signing
from approvals.together import Together
from approvals.views.base import EVERY_ROLE, Request, command

_begin = Together(signing.begin)
# A veto races the worker, so it goes first, and never waits in a transaction with approvals for a budget.
_approve, _hold_back = Together(signing.finish, slow=True), Together(signing.finish)


class Signed(refusals.Schema):
    statement: str
    credential: dict[str, Any]


@command(EVERY_ROLE)
def begin(request: Request) -> HttpResponse:
    intent = refusals.validate(signing.Intent, problems.read_body(request))
    return problems.json_response(_begin(signing.Asked(intent, request.person.id))._asdict())


@command(EVERY_ROLE)
def finish(request: Request) -> HttpResponse:
    signed = refusals.validate(Signed, problems.read_body(request))
    take = _approve if '"decision":"approve"' in signed.statement else _hold_back
    decided = take(signing.Signed(signed.statement, signed.credential, request.person.id))
    return problems.json_response({"items": [{"proposal": each.id, "status": each.status} for each in decided]})
