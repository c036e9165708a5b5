"""Takes the form for any change to the console."""

from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import render
from django_htmx.http import HttpResponseClientRedirect, HttpResponseClientRefresh

from approvals.control import catalogue, change_requests, enrolment
from approvals.control.agents import IssueToken
from approvals.identity import agents
from approvals.identity.models import ADMINISTRATOR
from approvals.notifications import invitations, transports
from approvals.views import forms
from approvals.views.base import EVERY_ROLE, ConsoleRequest, post_view


@post_view(EVERY_ROLE)
def request_change(request: ConsoleRequest, action: str) -> HttpResponse:
    change = forms.parse_change(catalogue.change_class(f"console.{action}"), request.POST)
    based_on = request.POST.get("based_on", "")
    proposal = change_requests.request_change(change, actor=request.person.id, based_on=based_on)
    return HttpResponseClientRedirect(proposal.get_absolute_url()) if proposal else HttpResponseClientRefresh()


@post_view([ADMINISTRATOR])
def issue_token(request: ConsoleRequest) -> HttpResponse:
    token = agents.new_token()
    change = forms.parse_change(IssueToken, request.POST, digest=agents.token_digest(token))
    proposal = change_requests.request_change(change, actor=request.person.id)
    may_call_tools = "tool.call" in request.directory.agent(request.POST["agent"].strip()).actions
    context = {"secret": token, "proposal": proposal, "origin": settings.ORIGIN, "may_call_tools": may_call_tools}
    return render(request, "admin/secret.html", context)


@post_view([ADMINISTRATOR])
def invite(request: ConsoleRequest, id: str) -> HttpResponse:
    link = enrolment.invite(id, actor=request.person.id, revoke_now="revoke_now" in request.POST)
    person = request.directory.person(id)
    try:
        mail = {"mailed_to": person.email} if invitations.send(person, link) else {}
    except transports.NotSent as error:
        mail = {"not_mailed": str(error)}
    return render(request, "admin/secret.html", {"secret": link} | mail)
