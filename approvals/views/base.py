"""What every view shares: who is asking, whether they may, and how a refusal is shown."""

from collections.abc import Callable, Collection
from contextlib import suppress
from functools import wraps
from typing import Any
from urllib.parse import urlencode

from django.conf import settings
from django.http import HttpRequest, HttpResponseBase, HttpResponseRedirect
from django.middleware.csrf import rotate_token
from django.shortcuts import render
from django.utils import timezone
from django.utils.cache import add_never_cache_headers
from django_htmx.http import HttpResponseClientRedirect
from django_htmx.middleware import HtmxDetails

from approvals import problems, refusals
from approvals.identity import agents, authority, roster
from approvals.identity.models import ADMINISTRATOR, COMPLIANCE, ROLES
from approvals.identity.roster import Member, Roster
from approvals.operations import heartbeat, rates, room
from approvals.views import sessions
from approvals.views.middleware import FOR_MACHINES
from audit import log
from audit.models import Alarm
from audit.proof import kinds

EVERY_ROLE = ROLES
OVERSEERS = (COMPLIANCE, ADMINISTRATOR)
ANYONE = None

_FORMS = ("application/x-www-form-urlencoded", "multipart/form-data")
_READING = ("GET", "HEAD")
_NEED_ROOM = ("/sign/", "/execution/sepa/gather")  # with the data folder full, people can still look, and freeze


class Request(HttpRequest):
    htmx: HtmxDetails
    version: authority.Version
    roster: Roster
    person: Member  # set where a role is required


View = Callable[..., HttpResponseBase]


class AgentAtTheDoor(refusals.Forbidden):
    kind = kinds.REFUSED_AUTHORITY

    def __init__(self, agent: str) -> None:
        detail = "An agent's token was used where people decide. An agent may propose, but never authorize."
        super().__init__("authority_claim", detail)
        self.actor = agent


def page(roles: Collection[str] | None) -> Callable[[View], View]:
    """A view that shows something and changes nothing."""
    return _guard(roles, _READING)


def command(roles: Collection[str] | None) -> Callable[[View], View]:
    """A view that takes a POST."""
    return _guard(roles, ("POST",))


def _guard(roles: Collection[str] | None, methods: Collection[str]) -> Callable[[View], View]:
    def decorate(view: View) -> View:
        @wraps(view)
        def guarded(request: Request, **arguments: Any) -> HttpResponseBase:
            try:
                if request.method not in methods:
                    raise refusals.WrongMethod("wrong_method", f"This address takes {' or '.join(methods)}.")
                _admit(request, roles)
                if request.path.startswith(_NEED_ROOM):
                    room.require()
                response = view(request, **arguments)
                log.record_alarms()
            except problems.EXPECTED as error:
                person = getattr(request, "person", None)
                response = refuse(request, problems.refusal_for(request, error, person and person.id))
            add_never_cache_headers(response)
            return response

        return guarded

    return decorate


def _admit(request: Request, roles: Collection[str] | None) -> None:
    request.version = authority.version_of_turn()
    request.roster = roster.at(request.version)
    person = request.roster.people.get(request.session.get("person", ""))
    # A session ends with the passkey that began it, or with the person's last role.
    if person and person.roles and request.session.get("passkey") in person.passkeys and sessions.lasts(request):
        request.person = person
        rates.PEOPLE.spend(person.id)
        request.session.pop("awaits", None)
    else:
        if roles is not None:
            refuse_agent(request)  # first, so that no flood hides it
        rates.STRANGERS.spend(rates.address_of(request))
        if roles is not None:
            raise refusals.Unauthenticated("signed_out", "Your session has ended. Sign in again.")
    if roles is not None and request.person.roles.keys().isdisjoint(roles):
        raise refusals.Forbidden("wrong_role", f"This takes the role {' or '.join(roles)}, which you do not have.")


def refuse_agent(request: HttpRequest) -> None:
    with suppress(refusals.Unauthenticated):
        agent = agents.authenticate(request.META.get("HTTP_AUTHORIZATION", ""), roster.current())
        raise AgentAtTheDoor(agent.id)


def refuse(request: HttpRequest, refusal: refusals.Refusal) -> HttpResponseBase:
    is_page = request.method in _READING or request.content_type in _FORMS
    if not is_page or request.path.startswith((*FOR_MACHINES, "/sign/")):
        return problems.response(refusal)
    if isinstance(refusal, refusals.Unauthenticated):
        onward = {"next": request.get_full_path()} if request.method in _READING and request.path != "/" else {}
        if "awaits" in request.session and "HX-Request" not in request.headers:
            return HttpResponseRedirect("/waiting")
        redirect = HttpResponseClientRedirect if "HX-Request" in request.headers else HttpResponseRedirect
        return redirect(f"/sign-in?{urlencode(onward)}".rstrip("?"))
    context = {"refusal": refusal, "alarms": []} if refusal.status == 503 else {"refusal": refusal}
    response = render(
        request,
        "refusal.html#notice" if "HX-Request" in request.headers else "refusal.html",
        context,
        status=refusal.status,
    )
    return problems.say_when_to_retry(response, refusal)


def start_session(request: HttpRequest, person: str, passkey: str) -> None:
    sessions.begin(request, person, passkey)
    rotate_token(request)


def frame(request: Request) -> dict[str, Any]:
    """The context of the frame around every page."""
    if not (person := getattr(request, "person", None)):
        return {}
    expiring = agents.expiring_tokens(request.roster, timezone.now()) if ADMINISTRATOR in person.roles else []
    return {
        "expiring_tokens": [(token, request.roster.name_of(token.agent_id)) for token in expiring],
        "me": person,
        "oversees": not person.roles.keys().isdisjoint(OVERSEERS),
        "freezes": request.roster.freezes,
        "alarms": Alarm.objects.order_by("-id")[:3],
        "no_worker": heartbeat.is_late(),
        "sandbox_bank": settings.SANDBOX_BANK,
    }
