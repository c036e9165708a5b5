"""What anyone may ask: the log's checkpoint, proofs that it only grew, and whether the console is up."""

import hmac
from base64 import b64encode

from django.http import HttpRequest, HttpResponse

from approvals.core import disk_space, exceptions, problems
from approvals.operations import metrics
from approvals.views import forms
from approvals.views.base import ANYONE, ConsoleRequest, get_view
from audit import checkpoints, state, tree
from audit.proof import merkle


@get_view(ANYONE)
def checkpoint(request: ConsoleRequest) -> HttpResponse:
    return HttpResponse(checkpoints.advance(), "text/plain; charset=utf-8")


@get_view(ANYONE)
def consistency(request: ConsoleRequest) -> HttpResponse:
    sizes = forms.ConsistencyForm(request.GET, log_size=tree.size()).require_valid()
    old, new = sizes["old"], sizes["new"]
    proof = tree.hashes_of(merkle.consistency_spans(old, new))
    return problems.json_response({"old": old, "new": new, "proof": [b64encode(node).decode() for node in proof]})


def liveness(request: HttpRequest) -> HttpResponse:
    """Asks nothing of the database: restarting this process would not bring that back."""
    return problems.json_response({"status": "ok"})


@get_view(ANYONE)
def readiness(request: ConsoleRequest) -> HttpResponse:
    if not disk_space.data_folder_has_space():
        raise problems.unavailable()
    return problems.json_response({"status": "ok"})


@get_view(ANYONE)
def prometheus_metrics(request: ConsoleRequest) -> HttpResponse:
    token = (state.load("secrets/metrics") or "").strip()  # read each time, so that it can be replaced at once
    given = request.headers.get("Authorization", "")
    if not token or not hmac.compare_digest(given.encode(), f"Bearer {token}".encode()):
        raise exceptions.Unauthenticated("no_token", "Send the token in secrets/metrics as a bearer token.")
    return HttpResponse(metrics.exposition(), metrics.CONTENT_TYPE)
