"""Building a request from the policy's template."""

from urllib.parse import parse_qsl, unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from approvals.actions import requests
from approvals.actions.base import Payment
from approvals.core.exceptions import InvalidInput
from approvals.policy.rules import Policy
from approvals.policy.yaml_file import ConfigError

POLICY = """
actions:
  shop.close:
    executor: shop
    summary: Close {id}
    schema: {type: object, properties: {id: {}, owner: {properties: {name: {}}}}}
    request:
      post: /accounts/{id}
      json: {name: "{owner.name}"}
      succeeded: response.status == 204
"""


def builder(**parameters):
    return requests.Builder("p1", parameters, Payment(1250, "EUR", "Payee", "account"), "main")


def test_a_sole_placeholder_keeps_its_type_and_an_absent_one_is_left_out():
    template = {"n": "{n}", "text": "{n} {yes} {{x}}", "list": ["{o}", 5], "null": "{null}", "gone": "{gone}"}
    built = builder(n=7, yes=True, o={"a": "{n}"}, null=None).json(template)
    assert built == {"n": 7, "text": "7 true {x}", "list": [{"a": "{n}"}, 5], "null": None}


def test_no_parameter_shadows_the_consoles_names():
    forged = builder(proposal="x", amount_minor=1, amount_major="0.01", paying_account="x", reference="x")
    template = ["{proposal}", "{amount_minor}", "{amount_major}", "{paying_account}", "{parameters.proposal}"]
    assert forged.json(template) == ["p1", 1250, "12.50", "main", "x"]
    look_up = forged.path("/r/{reference}/{parameters.reference}", is_look_up=True)
    assert requests.with_reference(look_up, "re/1") == "/r/re%2F1/x"
    assert [requests.with_reference(look_up, each) for each in ("", ".", "..")] == [None] * 3


@given(st.text(min_size=1).filter(lambda text: text not in (".", "..")) | st.just("{reference}"))
def test_a_value_stays_one_value_in_a_path_and_a_query(value):
    built = builder(v=value).path("/a/{v}/b?q={v}&z=1", is_look_up=True)
    path, query = requests.with_reference(built, "other").split("?")
    assert [unquote(segment) for segment in path.split("/")] == ["", "a", value, "b"]
    assert parse_qsl(query) == [("q", value), ("z", "1")]


@pytest.mark.parametrize(
    "parameters", [{"v": ""}, {"v": "."}, {"v": ".."}, {"v": None}, {"v": []}, {}, {"v": "x" * 9000}]
)
def test_what_cannot_be_a_segment_is_refused(parameters):
    with pytest.raises(InvalidInput):
        builder(**parameters).path("/a/{v}/b")


def test_a_form_names_what_is_nested_and_a_key_cannot_reach_out_of_it():
    template = {"amount": "{amount_minor}", "metadata": "{tags}"}
    built = builder(tags={"a": [True, 1.5], "b": None}).form(template)
    assert built == {"amount": "1250", "metadata[a][0]": "true", "metadata[a][1]": "1.5"}
    with pytest.raises(InvalidInput):
        builder(tags={"a][b": "1"}).form(template)


@pytest.mark.parametrize(
    ("written", "instead", "message"),
    [
        ("/accounts/{id}", "https://example.org/{id}", "line 8, .*begins with /"),
        ("/accounts/{id}", "/accounts/../{id}", "No segment"),
        ("/accounts/{id}", "/all accounts/{id}", "as %20"),
        ("/accounts/{id}", "/accounts/{key}", "There is no {key}"),
        ("{owner.name}", "{owner.nmae}", "line 9, .*There is no {owner.nmae}"),
        ("{owner.name}", "{amount_minor}", "There is no {amount_minor}"),
        ('"{owner.name}"', "{id}", "Put it in quotes"),
        ("{owner.name}", "{id", "written twice"),
        ("json:", "put: /x\n      json:", "exactly one"),
        ("json:", "form: {a: b}\n      json:", "not both"),
        ("json:", "look_up: {get: '/{reference}', succeeded: 'true'}\n      json:", "needs a reference"),
        ("succeeded:", "failed:", "when it has succeeded"),
        ("response.status == 204", "response.status ==", "line 10, .*At character"),
        ("response.status == 204", "response.state == 'done'", "response.body.state"),
        ("response.status == 204", "1 + 1", "true or false"),
        ("executor: shop", "mode: gate", "of type rest"),
    ],
)
def test_a_mistake_in_a_request_is_named_when_the_policy_is_checked(written, instead, message):
    Policy.draft(POLICY)
    with pytest.raises(ConfigError, match=message):
        Policy.draft(POLICY.replace(written, instead))
