from typing import Any

from django.http import HttpResponse

from approvals import problems, refusals
from approvals.review import signing
from approvals.views.base import EVERY_ROLE, Request, command


class Signed(refusals.Schema):
    statement: str
    credential: dict[str, Any]


@command(EVERY_ROLE)
def begin(request: Request) -> HttpResponse:
    intent = refusals.validate(signing.Intent, problems.read_body(request))
    statement, options = signing.begin(intent, actor=request.person.id)
    return problems.json_response({"statement": statement, "options": options})


@command(EVERY_ROLE)
def finish(request: Request) -> HttpResponse:
    signed = refusals.validate(Signed, problems.read_body(request))
    decided = signing.finish(signed.statement, signed.credential, actor=request.person.id)
    return problems.json_response({"items": [{"proposal": each.id, "status": each.status} for each in decided]})
