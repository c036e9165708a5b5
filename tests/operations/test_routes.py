"""Every route, with every role. A new route fails here until it is listed under those who may use it."""

import re

from django.urls import URLResolver, get_resolver

from approvals.identity.models import ROLES
from tests.support.clients import Person
from tests.support.console import client

EVERYONE = {*ROLES, "agent", "stranger"}
MAY_USE = {
    frozenset(EVERYONE): """
        sign-in sign-in/begin sign-in/finish waiting invitations/* invitations/*/begin invitations/*/finish
        sign-in/provider sign-in/provider/finish sign-out
        livez readyz healthz log/checkpoint log/consistency api/v1/ api/v1/docs api/v1/openapi.json
    """,
    frozenset(ROLES): """
        / next batch sign/begin sign/finish signed-in passkeys passkeys/begin passkeys/finish freeze admin/changes/*
        proposals/* proposals/*/document proposals/*/attachments proposals/*/attachments/* proposals/*/preview
        proposals/*/attachments/*/pages/* proposals/*/receipt proposals/*/receipts/* runs/* agents/*
        proposals/*/code proposals/*/notes proposals/*/offer proposals/*/revoke permissions
        batch/selection proposals/*/reassess
        notifications notifications/away notifications/back
        execution execution/calendar execution/contradictions
        execution/sepa execution/sepa/files/* execution/sepa/reports/*
    """,
    frozenset({"compliance", "administrator"}): """
        admin/people admin/people/* admin/agents admin/agents/* admin/policy admin/drills admin/checklist
        webhooks webhooks/* proposals/*/case proposals/*/evidence timeline timeline/entries/*
        timeline/authority timeline/oversight timeline/records timeline/health timeline/readers
        admin/gateways proposals/*/result
        timeline/records/person timeline/records/proposal timeline/records/hold timeline/records/changes/*
        timeline/audit timeline/audit/new timeline/audit/*/download timeline/audit/*/remove
        timeline/export/entries.* timeline/export/log.jsonl
    """,
    frozenset({"administrator"}): """
        admin/people/*/invitation admin/gateways/* admin/tokens admin/policy/preview admin/drills/file
        webhooks/*/remove webhooks/*/deliveries/*/redeliver
    """,
    frozenset({"compliance", "administrator", "treasurer"}): """
        admin/payees admin/budgets timeline/search timeline/search/totals timeline/export/proposals.*
        timeline/reconciliation timeline/export/reconciliation.*
    """,
    frozenset({"administrator", "treasurer"}): """
        admin/payees/imports admin/payees/imports/* admin/payees/imports/*/propose
    """,
    frozenset({"treasurer"}): """execution/sepa/gather execution/sepa/files/*/download execution/sepa/files/*/replace
        execution/sepa/files/*/fail execution/sepa/reports""",
    frozenset({"reviewer", "administrator", "treasurer"}): "execution/settle execution/contradictions/*/close",
    frozenset(): "metrics log/entries log/witnessed",  # each takes a token of its own
}


def routes(patterns, before=""):
    for each in patterns:
        route = before + re.sub("<.*?>", "*", str(each.pattern))
        yield from routes(each.url_patterns, route) if isinstance(each, URLResolver) else [route or "/"]


def is_let_in(caller, route):
    path = "/" + route.replace("*", "1").lstrip("/")
    answers = [caller.get(path)]
    if answers[0].status_code == 405 or route.startswith("api/"):  # where one address may take both
        answers.append(caller.post(path, {}))
    assert all(answer.status_code < 500 for answer in answers), route
    return any(
        answer.status_code not in (401, 405)
        and not answer.headers.get("Location", "").startswith("/sign-in?next")
        and (route, answer.headers.get("Location")) != ("/", "/sign-in")
        and not (answer.status_code == 403 and re.search("This takes the role|An agent.{1,6}s token", answer.text))
        for answer in answers
    )


def test_every_route_lets_in_just_those_who_may_use_it(console):
    callers = dict(zip(ROLES, (console.reviewer, console.compliance, console.admin, console.treasurer), strict=True))
    callers |= {"agent": Person(console.agent.http), "stranger": Person(client())}
    every_route = sorted(set(routes(get_resolver().url_patterns)), key=lambda route: route == "sign-out")
    expected = {route: {"agent"} for route in every_route if route.startswith("api/")}
    expected |= {route: set(who) for who, listed in MAY_USE.items() for route in listed.split()}
    found = {route: {name for name, caller in callers.items() if is_let_in(caller, route)} for route in every_route}
    assert found == expected
