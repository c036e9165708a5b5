"""The Settings pages: people, agents, payees, budgets, policy and freezes."""

from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone

from approvals.control import lockouts, payees_and_budgets
from approvals.execution import held_back
from approvals.identity import time_zone
from approvals.identity.agents import DEFAULT_CAPS, DEFAULT_TOKEN_DAYS
from approvals.identity.directory import Member
from approvals.identity.models import ADMINISTRATOR, REVIEWER, ROLES, Invitation, PasskeyState, TokenUse
from approvals.policy import budgets, missing_setup, payees, store
from approvals.policy.models import Adoption, Budget
from approvals.proposals.models import CONSOLE, Proposal
from approvals.proposals.totals import Totals
from approvals.views import paging, stand_ins
from approvals.views.base import EVERY_ROLE, OVERSEERS, READ_PAYEES_AND_BUDGETS, ConsoleRequest, get_view
from audit.proof.canonical import JSON
from audit.proof.statuses import UNSENT
from audit.proof.targets import PERMISSION

ROWS_PER_PAGE = 50  # of people, agents and budgets
PAYEES_PER_PAGE = 100
VERSIONS_PER_PAGE = 10
HELD_BACK_PER_PAGE = 50


def render_page(request: ConsoleRequest, template: str, section: str, context: JSON) -> HttpResponse:
    waiting = Proposal.objects.filter(status__in=sorted(UNSENT), executor=CONSOLE).exclude(action=PERMISSION)
    frame = {
        "section": section,
        "waiting": request.viewer.visible(waiting.order_by("expires_at")[:10]) if section else [],
    }
    return render(
        request, f"admin/{template}.html", {"may_edit": ADMINISTRATOR in request.person.roles} | frame | context
    )


def _people_by_name(request: ConsoleRequest) -> list[Member]:
    return sorted(request.directory.people.values(), key=lambda person: (not person.roles, person.name, person.id))


def _known_roles(request: ConsoleRequest) -> list[str]:
    held = {role for person in request.directory.people.values() for role in person.roles}
    return sorted(held.union(ROLES, store.in_force(request.version).roles))


def _passkeys(request: ConsoleRequest, person: Member) -> JSON:
    states = PasskeyState.objects.filter(passkey__in=person.passkeys).select_related("passkey")
    warnings = lockouts.of_revoking_passkey(request.directory, person, actor=request.person.id)
    return {"person": person, "passkeys": states.order_by("passkey__added_at"), "passkey_warnings": warnings}


@get_view(OVERSEERS)
def people(request: ConsoleRequest) -> HttpResponse:
    page = paging.paginate(request, _people_by_name(request), ROWS_PER_PAGE)
    return render_page(request, "people", "people", {"page": page, "roles": _known_roles(request)})


@get_view(OVERSEERS)
def person(request: ConsoleRequest, id: str) -> HttpResponse:
    directory, actor = request.directory, request.person.id
    member = directory.person(id)
    context = _passkeys(request, member) | {
        "held": [
            {
                "role": role,
                "since": since,
                "ends_at": member.role_ends.get(role),
                "warnings": lockouts.of_revoking_role(directory, member, role, actor=actor),
            }
            for role, since in member.roles.items()
        ],
        "stand_ins": stand_ins.involving(id, directory),
        "removal_warnings": lockouts.of_removing(directory, member, actor=actor),
        "invitation_warnings": lockouts.of_losing_administrator(directory, member, actor=actor),
    }
    invitation = Invitation.objects.filter(person=id, used_at=None, expires_at__gt=timezone.now()).first()
    return render_page(
        request, "person", "people", context | {"roles": _known_roles(request), "invitation": invitation}
    )


@get_view(EVERY_ROLE)
def own_passkeys(request: ConsoleRequest) -> HttpResponse:
    return render_page(request, "own_passkeys", "", _passkeys(request, request.person) | {"may_edit": True})


def _agent_form(request: ConsoleRequest) -> JSON:
    return {"people": _people_by_name(request), "actions": list(store.in_force(request.version).actions)}


@get_view(OVERSEERS)
def agents(request: ConsoleRequest) -> HttpResponse:
    directory = request.directory
    by_name = sorted(directory.agents.values(), key=lambda agent: (bool(agent.retired_at), agent.name, agent.id))
    page = paging.paginate(request, by_name, ROWS_PER_PAGE)
    rows = [
        {"agent": agent, "owner": directory.name_of(agent.owner_id), "frozen": directory.freeze_on(agent.id)}
        for agent in page
    ]
    context = {"page": page, "rows": rows, "default_caps": DEFAULT_CAPS}
    return render_page(request, "agents", "agents", context | _agent_form(request))


@get_view(OVERSEERS)
def agent(request: ConsoleRequest, id: str) -> HttpResponse:
    now, agent = timezone.now(), request.directory.agent(id)
    tokens = [token for token in request.directory.tokens.values() if token.agent_id == id and token.is_live(now)]
    context = {"agent": agent, "owner": request.directory.name_of(agent.owner_id)}
    uses = TokenUse.objects.in_bulk([token.id for token in tokens])
    context |= {
        "tokens": [(token, uses.get(token.id)) for token in sorted(tokens, key=lambda token: token.added_at)],
        "token_days": DEFAULT_TOKEN_DAYS,
        "may_edit": ADMINISTRATOR in request.person.roles and not agent.retired_at,
    }
    return render_page(request, "agent", "agents", context | _agent_form(request))


@get_view(READ_PAYEES_AND_BUDGETS)
def payee_register(request: ConsoleRequest) -> HttpResponse:
    found = payees.search(request.GET.get("find", ""))
    page = paging.paginate(request, found, PAYEES_PER_PAGE)
    context = {
        "payees": page,
        "flagged": payees.awaiting_first_payment(page),
        "may_propose": not request.person.roles.keys().isdisjoint(payees_and_budgets.PROPOSE_PAYEES),
    }
    return render_page(request, "payees", "payees", context)


@get_view(READ_PAYEES_AND_BUDGETS)
def all_budgets(request: ConsoleRequest) -> HttpResponse:
    directory, sums = request.directory, Totals(time_zone.at(request.version))
    today = time_zone.day_of(timezone.now(), sums.zone)
    page = paging.paginate(request, Budget.objects.order_by("holder", "-currency", "period"), ROWS_PER_PAGE)
    sums.fetch(budgets.period_of(budget, today) for budget in page)
    rows = [
        {
            "budget": budget,
            "holder": budgets.holder_name(directory, budget.holder),
            "terms": budgets.describe(budget.currency, budget.period, budget.limit),
            "used": sums.sum(budgets.period_of(budget, today)),
        }
        for budget in page
    ]
    holders = {
        holder: budgets.holder_name(directory, holder)
        for holder in payees_and_budgets.holders(directory, store.in_force(request.version))
    }
    context = {"page": page, "rows": rows, "holders": holders, "periods": Budget.Period.values}
    return render_page(request, "budgets", "budgets", context | {"zone": sums.zone.key, "zones": time_zone.names()})


@get_view(OVERSEERS)
def policy(request: ConsoleRequest) -> HttpResponse:
    in_force = store.in_force(request.version)
    context = {
        "policy": in_force,
        "adoptions": paging.paginate(request, Adoption.objects.order_by("-number"), VERSIONS_PER_PAGE),
        "missing": missing_setup.find_missing(in_force, request.directory, request.version),
    }
    return render_page(request, "policy", "policy", context)


@get_view(EVERY_ROLE)
def freeze(request: ConsoleRequest) -> HttpResponse:
    directory = request.directory
    context = {
        "rows": [
            {"freeze": each, "agent": directory.name_of(each.agent), "by": directory.name_of(each.frozen_by)}
            for each in directory.freezes
        ],
        "agents": directory.active_agents,
        "held_back": paging.paginate(
            request,
            held_back.by_freezes(directory).exclude(action__in=request.viewer.hidden_actions),
            HELD_BACK_PER_PAGE,
        ),
        "may_freeze": not request.person.roles.keys().isdisjoint((ADMINISTRATOR, REVIEWER)),
    }
    return render_page(request, "freeze", "", context)
