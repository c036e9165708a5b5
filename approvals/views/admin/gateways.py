"""Each gateway's tools, and the form that chooses who may call them."""

import orjson
from django import template
from django.http import HttpResponse
from django_htmx.http import HttpResponseClientRedirect, HttpResponseClientRefresh

from approvals.actions.gateway_call import PREFIX, GatewayCall
from approvals.control import change_requests
from approvals.core import exceptions
from approvals.gateway import console_changes, results, tools
from approvals.gateway.models import AcceptedTool, Offer, definition_digest
from approvals.gateway.tools import Access
from approvals.identity import authority
from approvals.identity.models import ADMINISTRATOR
from approvals.policy import store
from approvals.proposals import access
from approvals.views import line_diff
from approvals.views.admin.pages import render_page
from approvals.views.base import OVERSEERS, ConsoleRequest, get_view, post_view
from audit.proof.canonical import JSON

register = template.Library()


@get_view(OVERSEERS)
def show(request: ConsoleRequest) -> HttpResponse:
    policy, offers = store.in_force(request.version), Offer.objects.in_bulk()
    gateways = [
        _gateway(request.version, action, offers.get(policy.settings[name].executor))
        for name, action in policy.actions.items()
        if isinstance(action, GatewayCall)
    ]
    return render_page(request, "gateways", "gateways", {"gateways": gateways, "choices": Access.choices})


@post_view([ADMINISTRATOR])
def set_tools(request: ConsoleRequest, action: str) -> HttpResponse:
    """Each field is named by the digest of the definition that the page showed. An empty one decides nothing."""
    given = {key: value for key, value in request.POST.dict().items() if key.startswith("sha256:") and value}
    if not set(given.values()) <= set(Access.values):
        raise exceptions.InvalidInput((("access",), f"Choose one of: {', '.join(Access.values)}."))
    change = console_changes.from_choices(request.version, action, {key: Access(given[key]) for key in given})
    proposal = change_requests.request_change(change, actor=request.person.id)
    return HttpResponseClientRedirect(proposal.get_absolute_url()) if proposal else HttpResponseClientRefresh()


@post_view(OVERSEERS)
def download_result(request: ConsoleRequest, id: str) -> HttpResponse:
    raw = results.read_and_log(access.read(id), actor=request.person.id)
    return HttpResponse(raw, "application/json", headers={"Content-Disposition": f'attachment; filename="{id}.json"'})


@register.filter
def tool_changes(parameters: JSON) -> list[JSON]:
    """For the page on which a second administrator signs."""
    before = parameters["replaces"]["tools"]
    return [
        _describe(name, choice["definition"], before.get(name, {}).get("definition"))
        | {"access": Access(choice["access"]).label, "was": name in before and Access(before[name]["access"]).label}
        for name, choice in parameters["tools"].items()
    ]


register.filter("has_tool_result", results.may_have_one)


def _gateway(version: authority.Version, action: GatewayCall, offer: Offer | None) -> JSON:
    accepted, offered = tools.accepted(version, action.name), offer.definitions if offer else {}
    rows = []
    for name, definition in sorted(offered.items()):
        tool = accepted.get(name)
        row = _describe(name, definition, tool.definition if tool else None)
        is_current = tool is not None and tool.definition == definition
        rows.append(row | {"access": tool.access if tool and is_current else "", "is_payment": name in action.payments})
    return {
        "action": action.name,
        "name": action.name.removeprefix(PREFIX),
        "offer": offer,
        "tools": sorted(rows, key=lambda row: bool(row["access"])),
        "gone": sorted(accepted.keys() - offered.keys()),
        "unknown_payments": sorted(action.payments.keys() - offered.keys()) if offered else [],
    }


def _describe(name: str, definition: str, earlier: str | None) -> JSON:
    return {
        "name": name,
        "definition": definition,
        "digest": definition_digest(definition),
        "description": orjson.loads(definition).get("description", ""),
        "is_read_only": AcceptedTool(definition=definition).is_read_only,
        "is_new": earlier is None,
        "difference": line_diff.between(earlier, definition) if earlier not in (None, definition) and earlier else [],
    }
