"""Shows how a draft policy differs from the one that it replaces, and how it would have treated past proposals."""

import difflib
from collections.abc import Iterator

from django.http import HttpResponse
from django.shortcuts import render

from approvals.control import change_requests
from approvals.control.policy import AdoptPolicy
from approvals.control.setup.change import ApplySetup
from approvals.identity.models import ADMINISTRATOR
from approvals.policy import missing_setup, preview, store, stranded
from approvals.policy.rules import Policy
from approvals.proposals import access
from approvals.views import forms
from approvals.views.base import EVERY_ROLE, ConsoleRequest, get_view, post_view
from audit.content import Contents
from audit.proof.canonical import JSON

MAX_REPLAYED = 500
_MAX_DIFFED_LINES = 3000  # comparing takes time that grows with the square


@post_view([ADMINISTRATOR])
def preview_draft(request: ConsoleRequest) -> HttpResponse:
    draft = forms.parse_change(AdoptPolicy, request.POST).model_dump()["source"]
    return _preview(request, store.in_force(request.version), draft)


@get_view(EVERY_ROLE)
def preview_proposed(request: ConsoleRequest, id: str) -> HttpResponse:
    document = Contents().json(access.read(id).fingerprint, of=id)
    if document["action"] not in (AdoptPolicy.action, ApplySetup.action) or not document["parameters"]["source"]:
        raise access.not_found()
    parameters = document["parameters"]
    return _preview(request, store.load(parameters[change_requests.REPLACES]["policy"]), parameters["source"])


def _preview(request: ConsoleRequest, before: Policy, source: str) -> HttpResponse:
    draft = Policy(source)
    comparisons = [each for each in preview.compare(before, draft, MAX_REPLAYED) if request.viewer.sees(each.proposal)]
    context = {
        "missing": missing_setup.find_missing(draft, request.directory, request.version),
        "stranded": stranded.count(before, draft, request.directory).sentences(),
        "lines": list(_diff_lines(before.source, source)),
        "replayed": len(comparisons),
        "differing": [each for each in comparisons if each.differs],
    }
    return render(request, "admin/preview.html", context)


def _diff_lines(before: str, after: str) -> Iterator[JSON]:
    old, new = before.split("\n"), after.split("\n")
    if max(len(old), len(new)) <= _MAX_DIFFED_LINES:
        for line in list(difflib.unified_diff(old, new, lineterm=""))[2:]:
            kind = {"+": "added", "-": "removed", "@": "gap"}.get(line[0], "same")
            yield {"kind": kind, "text": "…" if kind == "gap" else line}
