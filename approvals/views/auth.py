"""Invitations, signing in and signing out."""

from typing import Any

from django.conf import settings
from django.http import HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.csrf import csrf_exempt

from approvals.control import enrolment
from approvals.core import exceptions, problems, rate_limits, validation
from approvals.identity import invitations, passkeys, signin
from approvals.operations import sso
from approvals.proposals import access
from approvals.views import forms, sessions
from approvals.views.base import ANYONE, EVERY_ROLE, ConsoleRequest, get_view, post_view, redirect_page, start_session
from audit.proof.canonical import JSON


class CredentialInput(validation.StrictModel):
    credential: dict[str, Any]


@get_view(ANYONE)
def invitation(request: ConsoleRequest, secret: str) -> HttpResponse:
    invited = request.directory.people.get(invitations.find(secret).person_id)
    return render(request, "invitation.html", {"invited": invited, "secret": secret})


@post_view(ANYONE)
def invitation_begin(request: ConsoleRequest, secret: str) -> HttpResponse:
    _limit_rate(request)
    person = invitations.find(secret).person
    return _send_challenge(request, *passkeys.begin_registration(person.id, person.name))


@post_view(ANYONE)
def invitation_finish(request: ConsoleRequest, secret: str) -> HttpResponse:
    _limit_rate(request)
    enrolled = enrolment.accept_invitation(secret, *_read_credential(request))
    start_session(request, enrolled.person, enrolled.passkey)
    if enrolled.confirmation:  # the session begins to count when its passkey does
        request.session["awaits"] = [enrolled.confirmation.id, enrolled.code]
    return problems.json_response({"onward": reverse("waiting" if enrolled.confirmation else "inbox")})


@get_view(ANYONE)
def waiting(request: ConsoleRequest) -> HttpResponse:
    if hasattr(request, "person") or "awaits" not in request.session:
        return redirect_page(request, reverse("inbox"))
    id, code = request.session["awaits"]
    context = {"code": code, "ended": access.read(id).is_final}
    return render(request, "waiting.html#card" if request.htmx else "waiting.html", context)


@post_view(EVERY_ROLE)
def own_passkey_begin(request: ConsoleRequest) -> HttpResponse:
    return _send_challenge(request, *passkeys.begin_registration(request.person.id, request.person.name))


@post_view(EVERY_ROLE)
def own_passkey_finish(request: ConsoleRequest) -> HttpResponse:
    proposal = enrolment.add_own(*_read_credential(request), actor=request.person.id)
    return problems.json_response({"onward": proposal and proposal.get_absolute_url()})


@get_view(ANYONE)
def sign_in(request: ConsoleRequest) -> HttpResponse:
    return render(request, "sign_in.html", {"next_url": _next_url(request), "by_provider": sso.is_enabled()})


@get_view(ANYONE)
def provider_begin(request: ConsoleRequest) -> HttpResponse:
    _limit_rate(request)
    response = sso.begin(request)
    request.session["onward"] = _next_url(request)
    return response


@get_view(ANYONE)
def provider_finish(request: ConsoleRequest) -> HttpResponse:
    _limit_rate(request)
    person, lasting = sso.finish(request)
    onward = request.session.get("onward", reverse("inbox"))
    start_session(request, person.id, min(person.passkeys))  # any of them: removing the person revokes them all
    sessions.set_sso_expiry(request, lasting)
    return HttpResponseRedirect(onward)


@post_view(ANYONE)
def sign_in_begin(request: ConsoleRequest) -> HttpResponse:
    _limit_rate(request)
    if sso.is_enabled():
        raise exceptions.Forbidden("single_sign_on", "This console uses single sign-on. Reload the page.")
    return _send_challenge(request, *signin.begin())


@post_view(ANYONE)
def sign_in_finish(request: ConsoleRequest) -> HttpResponse:
    _limit_rate(request)
    passkey = signin.finish(*_read_credential(request))
    start_session(request, passkey.person_id, passkey.id)
    return problems.json_response({})


@get_view(EVERY_ROLE)
def signed_in(request: ConsoleRequest) -> HttpResponse:
    """Where someone lands who signs in again from a second tab, so as not to lose a form in the first."""
    return render(request, "signed_in.html")


@csrf_exempt  # an older tab has an older token, and must sign out all the same
@post_view(ANYONE)
def sign_out(request: ConsoleRequest) -> HttpResponse:
    if request.headers.get("Origin", settings.ORIGIN) != settings.ORIGIN:
        raise exceptions.Forbidden("csrf", "Another site cannot sign you out. You are still signed in.")
    if hasattr(request, "person"):
        signin.sign_out(actor=request.person.id)
    request.session.flush()
    return redirect("sign-in")


def _next_url(request: ConsoleRequest) -> str:
    url: str = forms.SignInForm(request.GET).require_valid()["next"]
    return url


def _limit_rate(request: ConsoleRequest) -> None:
    rate_limits.SIGN_IN.spend(rate_limits.client_address(request))


def _send_challenge(request: ConsoleRequest, challenge: bytes, options: JSON) -> HttpResponse:
    request.session["challenge"] = challenge.hex()
    return problems.json_response({"options": options})


def _read_credential(request: ConsoleRequest) -> tuple[bytes, JSON]:
    answer = validation.validate(CredentialInput, problems.read_body(request))
    return bytes.fromhex(request.session.get("challenge", "")), answer.credential
