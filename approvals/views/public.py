"""What anyone may ask: the log's checkpoint, proofs that it only grew, and whether the console is up."""

from base64 import b64encode

from django.http import HttpResponse

from approvals import problems, refusals
from approvals.views.base import ANYONE, Request, page
from audit import checkpoints, tree
from audit.proof import merkle


@page(ANYONE)
def checkpoint(request: Request) -> HttpResponse:
    return HttpResponse(checkpoints.advance(), "text/plain; charset=utf-8")


@page(ANYONE)
def consistency(request: Request) -> HttpResponse:
    size = tree.size()
    new = _size(request, "new", size)
    old = _size(request, "old", new)
    proof = tree.hashes_of(merkle.consistency_spans(old, new))
    return problems.json_response({"old": old, "new": new, "proof": [b64encode(node).decode() for node in proof]})


@page(ANYONE)
def health(request: Request) -> HttpResponse:
    return problems.json_response({"status": "ok"})


def _size(request: Request, name: str, most: int) -> int:
    given = request.GET.get(name, "")
    if not (given.isdecimal() and len(given) < 19 and int(given) <= most):
        raise refusals.Invalid(((name,), f"This must be a size of the log, from 0 to {most}."))
    return int(given)
