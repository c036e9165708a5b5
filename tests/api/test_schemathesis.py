"""Generated requests, valid and not. Nothing is delivered after they begin, so no webhook that they add is called."""

import os

import schemathesis
from django.conf import settings
from hypothesis import HealthCheck, Phase, given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st
from schemathesis.specs.openapi import checks

from approvals.feed import addresses
from audit import state
from tests.feed.test_webhooks import deliver
from tests.support.application import as_wsgi
from tests.support.clients import ok, tool_call
from tests.support.console import client

EXAMPLES = int(os.environ.get("API_EXAMPLES", 15))  # for each call
CHECKS = [
    schemathesis.checks.not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]


def test_no_request_gives_a_500_or_a_reply_outside_the_schema(agent, reviewer, target):
    state.path(addresses.FILE).write_text("allow_private: [127.0.0.1]")
    webhook = ok(agent.post("/webhooks", {"url": target.url}), 201)
    waiting, approved = agent.propose(), agent.propose(tool_call())
    reviewer.approve(approved)
    deliver()

    schema = schemathesis.openapi.from_dict(ok(client().get("/api/v1/openapi.json")))
    schema.app = as_wsgi
    headers = {"Authorization": f"Bearer {agent.token}"}
    statuses = set()
    for operation in (result.ok() for result in schema.get_all_operations()):
        known = [webhook["id"]] if "webhooks" in operation.path else [waiting["id"], approved["id"]]
        cases = [operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode]

        @hypothesis_settings(max_examples=EXAMPLES, suppress_health_check=[*HealthCheck], phases=[Phase.generate])
        @given(st.one_of(cases), st.sampled_from([*known, None]))
        def attempt(case, id):
            if id and "id" in case.path_parameters:
                case.path_parameters["id"] = id
            response = case.call(base_url=settings.ORIGIN, headers=headers)
            case.validate_response(response, checks=CHECKS)
            statuses.add(response.status_code)

        attempt()
    assert statuses >= {200, 201, 404, 409, 422}
