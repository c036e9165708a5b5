"""Invitations, signing in and signing out."""

from typing import Any

from django.http import HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.utils.encoding import iri_to_uri
from django.utils.http import url_has_allowed_host_and_scheme
from django_htmx.http import HttpResponseClientRedirect

from approvals import problems, refusals
from approvals.control import enrolment
from approvals.identity import invitations, passkeys, signin
from approvals.operations import rates, sso
from approvals.proposals import access
from approvals.views import sessions
from approvals.views.base import ANYONE, EVERY_ROLE, Request, command, page, start_session
from audit.proof.canonical import JSON

_MOST_ONWARD = 8000  # characters once escaped, as they must fit in a redirect


class Answer(refusals.Schema):
    credential: dict[str, Any]


@page(ANYONE)
def invitation(request: Request, secret: str) -> HttpResponse:
    invited = request.roster.people.get(invitations.find(secret).person_id)
    return render(request, "invitation.html", {"invited": invited})


@command(ANYONE)
def invitation_begin(request: Request, secret: str) -> HttpResponse:
    _count(request)
    person = invitations.find(secret).person
    return _ask(request, *passkeys.ask_for_new(person.id, person.name))


@command(ANYONE)
def invitation_finish(request: Request, secret: str) -> HttpResponse:
    _count(request)
    enrolled = enrolment.accept_invitation(secret, *_answer(request))
    start_session(request, enrolled.person, enrolled.passkey)
    if enrolled.awaits:  # the session begins to count when its passkey does
        request.session["awaits"] = [enrolled.awaits.id, enrolled.code]
    return problems.json_response({"onward": "/waiting" if enrolled.awaits else "/"})


@page(ANYONE)
def waiting(request: Request) -> HttpResponse:
    if hasattr(request, "person") or "awaits" not in request.session:
        return (HttpResponseClientRedirect if request.htmx else HttpResponseRedirect)("/")
    id, code = request.session["awaits"]
    context = {"code": code, "ended": access.read(id).is_final}
    return render(request, "waiting.html#card" if request.htmx else "waiting.html", context)


@command(EVERY_ROLE)
def own_passkey_begin(request: Request) -> HttpResponse:
    return _ask(request, *passkeys.ask_for_new(request.person.id, request.person.name))


@command(EVERY_ROLE)
def own_passkey_finish(request: Request) -> HttpResponse:
    proposal = enrolment.add_own(*_answer(request), actor=request.person.id)
    return problems.json_response({"onward": proposal and proposal.get_absolute_url()})


@page(ANYONE)
def sign_in(request: Request) -> HttpResponse:
    return render(request, "sign_in.html", {"onward": _onward(request), "by_provider": sso.is_on()})


@page(ANYONE)
def provider_begin(request: Request) -> HttpResponse:
    _count(request)
    response = sso.begin(request)
    request.session["onward"] = _onward(request)
    return response


@page(ANYONE)
def provider_finish(request: Request) -> HttpResponse:
    _count(request)
    person, lasting = sso.finish(request)
    onward = request.session.get("onward", "/")
    start_session(request, person.id, min(person.passkeys))  # any of them: removing the person revokes them all
    sessions.vouch(request, lasting)
    return HttpResponseRedirect(onward)


@command(ANYONE)
def sign_in_begin(request: Request) -> HttpResponse:
    _count(request)
    if sso.is_on():
        raise refusals.Forbidden("single_sign_on", "This console uses single sign-on. Reload the page.")
    return _ask(request, *signin.begin())


@command(ANYONE)
def sign_in_finish(request: Request) -> HttpResponse:
    _count(request)
    passkey = signin.finish(*_answer(request))
    start_session(request, passkey.person_id, passkey.id)
    return problems.json_response({})


@command(EVERY_ROLE)
def sign_out(request: Request) -> HttpResponse:
    signin.sign_out(actor=request.person.id)
    request.session.flush()
    return HttpResponseRedirect("/sign-in")


def _onward(request: Request) -> str:
    onward = request.GET.get("next", "/")
    is_here = onward.startswith("/") and url_has_allowed_host_and_scheme(onward, None)
    return onward if is_here and len(iri_to_uri(onward)) <= _MOST_ONWARD else "/"


def _count(request: Request) -> None:
    rates.ENTRANCE.spend(rates.address_of(request))


def _ask(request: Request, challenge: bytes, options: JSON) -> HttpResponse:
    request.session["challenge"] = challenge.hex()
    return problems.json_response({"options": options})


def _answer(request: Request) -> tuple[bytes, JSON]:
    answer = refusals.validate(Answer, problems.read_body(request))
    return bytes.fromhex(request.session.get("challenge", "")), answer.credential
