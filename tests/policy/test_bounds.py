"""No input makes a schema or a rule take long."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from approvals.actions import bounded_schema
from approvals.actions.custom import CustomAction
from approvals.core import exceptions
from approvals.intake import drafts, submit
from approvals.policy import conditions
from audit import sql
from tests.support.clients import refused, tool_call, transfer

SLOW_PATTERN, SLOW_TEXT = "^(a|aa)+$", "a" * 80 + "!"
VALUES = st.recursive(
    st.sampled_from([None, True, False, 0, 1, 1.0, 1.5, "1", "True", "a"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["a", "ab", "b"]), inner),
    max_leaves=6,
)
SCHEMAS = [
    {"uniqueItems": True},
    {"items": {"pattern": "^a"}},
    {"items": {"patternProperties": {"^a": {"type": "integer"}}, "additionalProperties": False}},
    {"items": {"properties": {"ab": {"const": 1}}, "patternProperties": {"b$": True}, "unevaluatedProperties": False}},
]


def normalise(schema, value):
    return CustomAction("test", {"properties": {"value": schema}}, "A test").normalise({"value": value})


@pytest.mark.parametrize("schema", SCHEMAS)
@given(st.lists(VALUES, max_size=3))
def test_it_accepts_what_the_library_accepts(schema, value):
    assert (not bounded_schema.BoundedValidator(schema).errors_in(value, at_most=1)) == Draft202012Validator(
        schema
    ).is_valid(value)


def test_unique_items_are_not_compared_pair_by_pair():
    items = [{"n": number} for number in range(30_000)]
    normalise({"uniqueItems": True}, items)
    with pytest.raises(exceptions.InvalidInput, match="value"):
        normalise({"uniqueItems": True}, [*items, {"n": 7.0}])


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        ({"pattern": SLOW_PATTERN}, SLOW_TEXT),
        ({"patternProperties": {SLOW_PATTERN: True}}, {SLOW_TEXT: 1}),
        ({"additionalProperties": False, "patternProperties": {SLOW_PATTERN: True}}, {SLOW_TEXT: 1}),
    ],
)
def test_a_pattern_that_backtracks_is_given_up(schema, value):
    with pytest.raises(exceptions.InvalidInput, match="takes too long"):
        normalise(schema, value)


def test_a_schema_that_branches_at_every_level_is_given_up(monkeypatch):
    monkeypatch.setattr(bounded_schema, "MAX_STEPS", 5000)
    branch = {"items": {"$ref": "#"}}
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", "allOf": [branch, branch]}
    value = []
    for _ in range(40):
        value = [value]
    with pytest.raises(bounded_schema.TooCostly):
        bounded_schema.BoundedValidator(schema).errors_in(value, at_most=1)


@pytest.mark.parametrize(
    ("source", "rereads"),
    [
        ("parameters.to.all(x, x in parameters.known)", True),
        ("parameters.groups.all(g, g.all(x, x in g))", True),
        ("parameters.to.all(x, size(x) < 9) && parameters.cc.all(x, x != ') parameters')", False),
    ],
)
def test_which_conditions_can_cost_the_square_of_their_input(source, rereads):
    assert conditions.Environment({}, [], has_payments=False).compile(source).rereads_parameters == rereads


def test_parameters_that_are_too_large_for_such_a_rule_are_refused(console, agent):
    console.add_rules("""
  - name: known
    title: Every recipient is known
    actions: [tool.call]
    check: parameters.arguments.to.all(each, each in parameters.arguments.known)
    otherwise: warn
""")
    names = [str(number) for number in range(5000)]
    assert (
        "Every recipient is known"
        in refused(agent.send(tool_call({"to": names, "known": names})), 422, "invalid")["detail"]
    )
    agent.propose(tool_call({"to": names[:500], "known": names[:500]}))


def test_a_request_is_parsed_again_outside_the_authority_lock(console, agent, monkeypatch):
    request, parse, locks_held = console.request(agent, transfer()), drafts.parse, []

    def watched(*arguments, **options):
        locks_held.append(len(sql.rows("SELECT FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()")))
        return parse(*arguments, **options)

    console.add_agent()
    monkeypatch.setattr(drafts, "parse", watched)
    [result] = submit.submit_all([request])
    assert (result.is_new, locks_held) == (True, [0])
