"""What anyone may ask: the log's checkpoint, proofs that it only grew, and whether the console is up."""

import hmac
from base64 import b64encode

from django.http import HttpRequest, HttpResponse

from approvals import problems, refusals
from approvals.operations import metrics, room
from approvals.views.base import ANYONE, Request, page
from audit import checkpoints, marks, tree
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


def alive(request: HttpRequest) -> HttpResponse:
    """Asks nothing of the database: restarting this process would not bring that back."""
    return problems.json_response({"status": "ok"})


@page(ANYONE)
def ready(request: Request) -> HttpResponse:
    if not room.in_data_folder():
        raise problems.unavailable()
    return problems.json_response({"status": "ok"})


@page(ANYONE)
def vital_signs(request: Request) -> HttpResponse:
    token = (marks.load("secrets/metrics") or "").strip()  # read each time, so that it can be replaced at once
    given = request.headers.get("Authorization", "")
    if not token or not hmac.compare_digest(given.encode(), f"Bearer {token}".encode()):
        raise refusals.Unauthenticated("no_token", "Send the token in secrets/metrics as a bearer token.")
    return HttpResponse(metrics.exposition(), metrics.CONTENT_TYPE)


def _size(request: Request, name: str, most: int) -> int:
    given = request.GET.get(name, "")
    if not (given.isdecimal() and len(given) < 19 and int(given) <= most):
        raise refusals.Invalid(((name,), f"This must be a size of the log, from 0 to {most}."))
    return int(given)
