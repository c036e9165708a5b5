"""What every view shares: who is asking, whether they may, and how a refusal is shown."""

from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial, wraps
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.middleware.csrf import rotate_token
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.utils.cache import add_never_cache_headers
from django_htmx.http import HttpResponseClientRedirect
from django_htmx.middleware import HtmxDetails

from approvals.core import disk_space, exceptions, problems, rate_limits
from approvals.identity import agents, authority, directory
from approvals.identity.directory import Directory, Member
from approvals.identity.models import ADMINISTRATOR, COMPLIANCE, FINANCE, ROLES, TREASURER
from approvals.operations import heartbeat
from approvals.permissions import store as permissions
from approvals.policy.visibility import Viewer
from approvals.views import idempotency, sessions
from approvals.views.middleware import MACHINE_PATH_PREFIXES
from audit import log
from audit.models import Alarm
from audit.proof import kinds

EVERY_ROLE = ROLES
OVERSEERS = (COMPLIANCE, ADMINISTRATOR)
READ_PAYEES_AND_BUDGETS = (*OVERSEERS, TREASURER, FINANCE)
MONTH_END = (*OVERSEERS, TREASURER, FINANCE)
ANYONE = None

_FORM_CONTENT_TYPES = ("application/x-www-form-urlencoded", "multipart/form-data")
_SAFE_METHODS = ("GET", "HEAD")
_SIGNING_ROUTES = ("sign-begin", "sign-finish")
# With the data folder full, people can still look, and freeze.
_ROUTES_NEEDING_SPACE = (*_SIGNING_ROUTES, "create-sepa-file", "replace-sepa-file")


class ConsoleRequest(HttpRequest):
    htmx: HtmxDetails
    version: authority.Version
    directory: Directory
    person: Member  # set where a role is required
    viewer: Viewer  # likewise


View = Callable[..., HttpResponseBase]


class AgentTokenNotAllowed(exceptions.Forbidden):
    kind = kinds.REFUSED_AUTHORITY

    def __init__(self, agent: str) -> None:
        detail = "An agent's token was used where people decide. An agent may propose, but never authorize."
        super().__init__("authority_claim", detail)
        self.actor = agent


def get_view(roles: Collection[str] | None) -> Callable[[View], View]:
    """A view that shows something and changes nothing."""
    return _guard(roles, _SAFE_METHODS)


def post_view(roles: Collection[str] | None) -> Callable[[View], View]:
    """A view that takes a POST."""
    return _guard(roles, ("POST",))


def _guard(roles: Collection[str] | None, methods: Collection[str]) -> Callable[[View], View]:
    def decorate(view: View) -> View:
        @wraps(view)
        def guarded(request: ConsoleRequest, **arguments: Any) -> HttpResponseBase:
            try:
                if request.method not in methods:
                    raise exceptions.MethodNotAllowed("wrong_method", f"This address takes {' or '.join(methods)}.")
                _check_access(request, roles)
                if request.path_info.startswith("/proposals/"):  # here, so that no new page of a proposal can forget it
                    request.viewer.require(arguments["id"])
                if route_name(request) in _ROUTES_NEEDING_SPACE:
                    disk_space.require_space()
                response = _respond(request, partial(view, request, **arguments))
                log.record_alarms()
            except problems.EXPECTED_ERRORS as error:
                person = getattr(request, "person", None)
                response = refuse(request, problems.to_request_error(request, error, person and person.id))
            add_never_cache_headers(response)
            return response

        return guarded

    return decorate


def _respond(request: ConsoleRequest, view: Callable[[], HttpResponseBase]) -> HttpResponseBase:
    is_form = request.method == "POST" and request.content_type in _FORM_CONTENT_TYPES
    if is_form and idempotency.HEADER in request.headers and hasattr(request, "person"):
        return idempotency.respond_once(request, request.person.id, view)
    return view()


def _check_access(request: ConsoleRequest, roles: Collection[str] | None) -> None:
    request.version = authority.batched_version()
    request.directory = directory.at(request.version)
    person = request.directory.people.get(request.session.get("person", ""))
    # A session ends with the passkey that began it, or with the person's last role.
    if person and person.roles and request.session.get("passkey") in person.passkeys and sessions.keep_alive(request):
        request.person, request.viewer = person, Viewer(person, request.directory)
        rate_limits.PEOPLE.spend(person.id)
        request.session.pop("awaits", None)
    else:
        if roles is not None:
            refuse_agent(request)  # first, so that no flood hides it
        rate_limits.ANONYMOUS.spend(rate_limits.client_address(request))
        if roles is not None:
            raise exceptions.Unauthenticated("signed_out", "Your session has ended. Sign in again.")
    if roles is not None and request.person.roles.keys().isdisjoint(roles):
        raise exceptions.Forbidden("wrong_role", f"This takes the role {' or '.join(roles)}, which you do not have.")


def refuse_agent(request: HttpRequest) -> None:
    with suppress(exceptions.Unauthenticated):
        agent = agents.authenticate(request.META.get("HTTP_AUTHORIZATION", ""), directory.current())
        raise AgentTokenNotAllowed(agent.id)


def refuse(request: HttpRequest, refusal: exceptions.RequestError) -> HttpResponseBase:
    is_page = request.method in _SAFE_METHODS or request.content_type in _FORM_CONTENT_TYPES
    if not is_page or request.path.startswith(MACHINE_PATH_PREFIXES) or route_name(request) in _SIGNING_ROUTES:
        return problems.response(refusal)
    if isinstance(refusal, exceptions.Unauthenticated):
        page = _page_address(request)
        query = {} if page in (None, reverse("inbox")) else {"next": page}
        if "awaits" in request.session and "HX-Request" not in request.headers:
            return redirect("waiting")
        return redirect_page(request, reverse("sign-in", query=query))
    context = {"refusal": refusal, "alarms": []} if refusal.status == 503 else {"refusal": refusal}
    response = render(
        request,
        "refusal.html#notice" if "HX-Request" in request.headers else "refusal.html",
        context,
        status=refusal.status,
    )
    return problems.add_retry_after(response, refusal)


def _page_address(request: HttpRequest) -> str | None:
    """The page to come back to after signing in, also when only a part of it was asked for."""
    if "HX-Current-URL" in request.headers:
        return HtmxDetails(request).current_url_abs_path
    return request.get_full_path() if request.method in _SAFE_METHODS else None


def redirect_page(request: HttpRequest, url: str) -> HttpResponse:
    """Sends the whole page on, even if htmx asked for a part of it."""
    return HttpResponseClientRedirect(url) if "HX-Request" in request.headers else HttpResponseRedirect(url)


def route_name(request: HttpRequest) -> str | None:
    return request.resolver_match.url_name if request.resolver_match else None


def start_session(request: HttpRequest, person: str, passkey: str) -> None:
    sessions.begin(request, person, passkey)
    rotate_token(request)


def oversees(person: Member) -> bool:
    return not person.roles.keys().isdisjoint(OVERSEERS)


def page_context(request: ConsoleRequest) -> dict[str, Any]:
    """The context of the frame around every page."""
    if not (person := getattr(request, "person", None)):
        return {}
    expiring = agents.expiring_tokens(request.directory, timezone.now()) if ADMINISTRATOR in person.roles else []
    return {
        "expiring_tokens": [(token, request.directory.name_of(token.agent_id)) for token in expiring],
        "me": person,
        "route": route_name(request),
        "oversees": oversees(person),
        "does_month_end": not person.roles.keys().isdisjoint(MONTH_END),
        "reads_payees": not person.roles.keys().isdisjoint(READ_PAYEES_AND_BUDGETS),
        "has_permissions": bool(permissions.in_force(request.version, timezone.now())),
        "freezes": request.directory.freezes,
        "full_freeze": next((freeze for freeze in request.directory.freezes if not freeze.agent), None),
        "frozen_agents": sorted({request.directory.name_of(freeze.agent) for freeze in request.directory.freezes}),
        "alarms": Alarm.objects.order_by("-id")[:3],
        "no_worker": heartbeat.is_late(),
        "sandbox_bank": settings.SANDBOX_BANK,
    }
