"""Takes the form for any change to the console, and shows a proposed one to those who review it."""

import difflib
from collections.abc import Iterator
from typing import Any, get_origin

from django.http import HttpResponse, QueryDict
from django.shortcuts import render
from django.utils import timezone
from django_htmx.http import HttpResponseClientRedirect, HttpResponseClientRefresh

from approvals import refusals
from approvals.actions import sepa
from approvals.control import catalogue, enrolment, requests
from approvals.control.agents import IssueToken
from approvals.control.base import ConsoleChange
from approvals.control.rules import AdoptPolicy
from approvals.identity import agents
from approvals.identity.models import ADMINISTRATOR
from approvals.policy import replay, store
from approvals.policy.models import Budget
from approvals.policy.rules import Policy
from approvals.proposals import access
from approvals.views.base import EVERY_ROLE, Request, command, page
from audit.content import Contents
from audit.proof.canonical import JSON

REPLAYED = 500
_MOST_DIFFED_LINES = 3000  # comparing takes time that grows with the square


def from_form(kind: type[ConsoleChange], form: QueryDict, **derived: Any) -> ConsoleChange:
    """A field that was left empty is absent."""
    given = {
        name: form.getlist(name) if get_origin(field.annotation) is list else form[name]
        for name, field in kind.model_fields.items()
        if form.get(name, "").strip() and name not in kind.derived
    }
    if any("\x00" in value for name in given for value in form.getlist(name)):
        raise refusals.Invalid(((), "Text cannot hold a NUL character."))
    return refusals.validate(kind, given | derived)


@command(EVERY_ROLE)
def ask(request: Request, action: str) -> HttpResponse:
    proposal = requests.ask(from_form(catalogue.named(f"console.{action}"), request.POST), actor=request.person.id)
    return HttpResponseClientRedirect(proposal.get_absolute_url()) if proposal else HttpResponseClientRefresh()


@command([ADMINISTRATOR])
def issue_token(request: Request) -> HttpResponse:
    token = agents.new_token()
    proposal = requests.ask(
        from_form(IssueToken, request.POST, digest=agents.digest_of(token)), actor=request.person.id
    )
    return render(request, "admin/secret.html", {"secret": token, "proposal": proposal})


@command([ADMINISTRATOR])
def invite(request: Request, id: str) -> HttpResponse:
    return render(request, "admin/secret.html", {"secret": enrolment.invite(id, actor=request.person.id)})


@command([ADMINISTRATOR])
def preview_draft(request: Request) -> HttpResponse:
    draft = from_form(AdoptPolicy, request.POST).model_dump()["source"]
    return _preview(request, store.in_force(request.version), draft)


@page(EVERY_ROLE)
def preview_proposed(request: Request, id: str) -> HttpResponse:
    document = Contents().json(access.read(id).fingerprint, of=id)
    if document["action"] != AdoptPolicy.action:
        raise access.not_found()
    parameters = document["parameters"]
    return _preview(request, store.by_digest(parameters[requests.REPLACES]["policy"]), parameters["source"])


def loose_ends(request: Request, policy: Policy) -> JSON:
    """What a policy names that the rest of the set-up does not have."""
    held = {role for person in request.roster.people.values() if person.passkeys for role in person.roles}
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


def _preview(request: Request, before: Policy, source: str) -> HttpResponse:
    draft = Policy(source)
    treatments = list(replay.treatments(draft, REPLAYED))
    context = loose_ends(request, draft) | {
        "lines": list(_difference(before.source, source)),
        "replayed": len(treatments),
        "differing": [each for each in treatments if each.differs],
    }
    return render(request, "admin/preview.html", context)


def _difference(before: str, after: str) -> Iterator[JSON]:
    old, new = before.split("\n"), after.split("\n")
    if max(len(old), len(new)) <= _MOST_DIFFED_LINES:
        for line in list(difflib.unified_diff(old, new, lineterm=""))[2:]:
            kind = {"+": "added", "-": "removed", "@": "gap"}.get(line[0], "same")
            yield {"kind": kind, "text": "…" if kind == "gap" else line}
