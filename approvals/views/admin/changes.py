"""Takes the form for any change to the console, and shows a proposed one to those who review it."""

import difflib
from collections.abc import Iterator

from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django_htmx.http import HttpResponseClientRedirect, HttpResponseClientRefresh

from approvals.actions import sepa
from approvals.control import catalogue, change_requests, enrolment
from approvals.control.agents import IssueToken
from approvals.control.policy import AdoptPolicy
from approvals.identity import agents
from approvals.identity.models import ADMINISTRATOR
from approvals.policy import preview, store
from approvals.policy.models import Budget
from approvals.policy.rules import Policy
from approvals.proposals import access
from approvals.views import forms
from approvals.views.base import EVERY_ROLE, ConsoleRequest, get_view, post_view
from audit.content import Contents
from audit.proof.canonical import JSON

REPLAYED = 500
_MAX_DIFFED_LINES = 3000  # comparing takes time that grows with the square


@post_view(EVERY_ROLE)
def request_change(request: ConsoleRequest, action: str) -> HttpResponse:
    proposal = change_requests.request_change(
        forms.parse_change(catalogue.change_class(f"console.{action}"), request.POST), actor=request.person.id
    )
    return HttpResponseClientRedirect(proposal.get_absolute_url()) if proposal else HttpResponseClientRefresh()


@post_view([ADMINISTRATOR])
def issue_token(request: ConsoleRequest) -> HttpResponse:
    token = agents.new_token()
    proposal = change_requests.request_change(
        forms.parse_change(IssueToken, request.POST, digest=agents.token_digest(token)), actor=request.person.id
    )
    return render(request, "admin/secret.html", {"secret": token, "proposal": proposal})


@post_view([ADMINISTRATOR])
def invite(request: ConsoleRequest, id: str) -> HttpResponse:
    return render(request, "admin/secret.html", {"secret": enrolment.invite(id, actor=request.person.id)})


@post_view([ADMINISTRATOR])
def preview_draft(request: ConsoleRequest) -> HttpResponse:
    draft = forms.parse_change(AdoptPolicy, request.POST).model_dump()["source"]
    return _preview(request, store.in_force(request.version), draft)


@get_view(EVERY_ROLE)
def preview_proposed(request: ConsoleRequest, id: str) -> HttpResponse:
    document = Contents().json(access.read(id).fingerprint, of=id)
    if document["action"] != AdoptPolicy.action:
        raise access.not_found()
    parameters = document["parameters"]
    return _preview(request, store.load(parameters[change_requests.REPLACES]["policy"]), parameters["source"])


def missing_references(request: ConsoleRequest, policy: Policy) -> JSON:
    """What a policy names that the rest of the set-up does not have."""
    held = {role for person in request.directory.people.values() if person.passkeys for role in person.roles}
    accounts = {each.account for each in policy.settings.values() if each.account}
    allowances = [each.spec for of_action in policy.allowances.values() for each in of_action]
    executors = {each.executor for each in policy.settings.values() if each.executor} - {sepa.EXECUTOR}
    return {
        "empty_groups": sorted(policy.roles - held),
        "unbudgeted": sorted(accounts - set(Budget.objects.values_list("holder", flat=True))),
        "lapsed": [allowance for allowance in allowances if allowance.review_by < timezone.now().date()],
        "new_executors": sorted(
            executors - {each.executor for each in store.in_force(request.version).settings.values()}
        ),
    }


def _preview(request: ConsoleRequest, before: Policy, source: str) -> HttpResponse:
    draft = Policy(source)
    treatments = list(preview.compare(draft, REPLAYED))
    context = missing_references(request, draft) | {
        "lines": list(_difference(before.source, source)),
        "replayed": len(treatments),
        "differing": [each for each in treatments if each.differs],
    }
    return render(request, "admin/preview.html", context)


def _difference(before: str, after: str) -> Iterator[JSON]:
    old, new = before.split("\n"), after.split("\n")
    if max(len(old), len(new)) <= _MAX_DIFFED_LINES:
        for line in list(difflib.unified_diff(old, new, lineterm=""))[2:]:
            kind = {"+": "added", "-": "removed", "@": "gap"}.get(line[0], "same")
            yield {"kind": kind, "text": "…" if kind == "gap" else line}
