"""Invitations, signing in and signing out."""

from typing import Any

from django.http import HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.utils.http import url_has_allowed_host_and_scheme

from approvals import problems, refusals
from approvals.identity import invitations, signin
from approvals.views.base import ANYONE, EVERY_ROLE, Request, command, page, start_session
from audit.proof.canonical import JSON


class Answer(refusals.Schema):
    credential: dict[str, Any]


@page(ANYONE)
def invitation(request: Request, secret: str) -> HttpResponse:
    invited = request.roster.people.get(invitations.find(secret).person_id)
    return render(request, "invitation.html", {"invited": invited})


@command(ANYONE)
def invitation_begin(request: Request, secret: str) -> HttpResponse:
    return _ask(request, *invitations.begin(secret))


@command(ANYONE)
def invitation_finish(request: Request, secret: str) -> HttpResponse:
    start_session(request, invitations.accept(secret, *_answer(request)))
    return problems.json_response({})


@page(ANYONE)
def sign_in(request: Request) -> HttpResponse:
    onward = request.GET.get("next", "/")
    if not onward.startswith("/") or not url_has_allowed_host_and_scheme(onward, None):
        onward = "/"
    return render(request, "sign_in.html", {"onward": onward})


@command(ANYONE)
def sign_in_begin(request: Request) -> HttpResponse:
    return _ask(request, *signin.begin())


@command(ANYONE)
def sign_in_finish(request: Request) -> HttpResponse:
    start_session(request, signin.finish(*_answer(request)))
    return problems.json_response({})


@command(EVERY_ROLE)
def sign_out(request: Request) -> HttpResponse:
    signin.sign_out(actor=request.person.id)
    request.session.flush()
    return HttpResponseRedirect("/sign-in")


def _ask(request: Request, challenge: bytes, options: JSON) -> HttpResponse:
    request.session["challenge"] = challenge.hex()
    return problems.json_response({"options": options})


def _answer(request: Request) -> tuple[bytes, JSON]:
    answer = refusals.validate(Answer, problems.read_body(request))
    return bytes.fromhex(request.session.get("challenge", "")), answer.credential
