"""Input as agents really send it: normalised where it is exact, refused where it is not."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.clients import SUPPLIES, Agent, ok, refused, tool_call, transfer


@pytest.fixture(scope="module")
def console(new_console):
    return new_console()


def with_literal(body, literal):
    """The body as JSON, with "?" replaced by text that json.dumps would not write."""
    return json.dumps(body).replace('"?"', literal)


def stored(agent: Agent, body):
    return agent.document(agent.propose(body)).json()["parameters"]


@pytest.mark.parametrize(
    ("amount", "currency", "expected"),
    [
        ('"1250"', "EUR", "1250.00"),
        ('" 1250.5 "', "eur", "1250.50"),
        ('"12.5000"', " Eur", "12.50"),
        ('"0.01"', "EUR", "0.01"),
        ('"1,250.00"', "EUR", "1250.00"),
        ('"1.250,75"', "EUR", "1250.75"),
        ('"1\\u202f250\\u202f000"', "EUR", "1250000.00"),
        ("1250.1", "EUR", "1250.10"),
        ("1.25e3", "EUR", "1250.00"),
        ("19.99", "USD", "19.99"),
        ("1000", "JPY", "1000"),
        ('"1000.00"', "jpy", "1000"),
        ('"1.250"', "KWD", "1.250"),
        ('"100.5"', "HUF", "100.50"),
    ],
)
def test_amounts_get_their_currencys_decimal_places(agent, amount, currency, expected):
    parameters = stored(agent, with_literal(transfer("?", currency=currency), amount))
    assert (parameters["amount"], parameters["currency"]) == (expected, currency.strip().upper())


@pytest.mark.parametrize(
    ("amount", "currency", "cause"),
    [
        ('"10.0051"', "EUR", "never rounded"),
        ("10.005", "EUR", "never rounded"),
        ('"1000.5"', "JPY", "never rounded"),
        ('"1,250"', "EUR", "ambiguous"),
        ('"1.250"', "EUR", "ambiguous"),
        ('"1.000"', "JPY", "ambiguous"),
        ('"1,250"', "KWD", "ambiguous"),
        ('"12,50"', "EUR", "ambiguous"),
        ('"1.250.00"', "EUR", "not an amount"),
        ('"€10"', "EUR", "not an amount"),
        ('"1e3"', "EUR", "not an amount"),
        ('"1_000"', "EUR", "not an amount"),
        ('"\\u0661\\u0660"', "EUR", "not an amount"),
        ('"NaN"', "EUR", "not an amount"),
        ('"-5.00"', "EUR", "more than zero"),
        ("-0.5", "EUR", "more than zero"),
        ("0", "EUR", "more than zero"),
        ("true", "EUR", "a string"),
        ("null", "EUR", "a string"),
        (f'"{"9" * 5000}"', "EUR", "at most"),
        ("0.1000000000000000055", "EUR", "exactly"),
    ],
    ids=lambda value: value[:20],
)
def test_an_amount_is_never_rounded_or_guessed(agent, amount, currency, cause):
    problem = refused(agent.send(with_literal(transfer("?", currency=currency), amount)), 422, "invalid")
    assert problem["field"] == "parameters.amount"
    assert cause in problem["detail"]


@pytest.mark.parametrize(
    "iban", ["de89 3704 0044 0532 0130 00", "\tDE89\u00a03704004405 32013000\n", "DE89-3704-0044-0532-0130-00\u200b"]
)
def test_ibans_are_normalised(agent, iban):
    assert stored(agent, transfer(payee=SUPPLIES | {"iban": iban}))["payee"] == SUPPLIES


@pytest.mark.parametrize(
    ("body", "field"),
    [
        (transfer(payee=SUPPLIES | {"iban": "DE88370400440532013000"}), "parameters.payee.iban"),
        (transfer(payee=SUPPLIES | {"iban": "DE8937040044053201300"}), "parameters.payee.iban"),
        (transfer(payee=SUPPLIES | {"iban": "GB82WE\u017fT12345698765432"}), "parameters.payee.iban"),
        (transfer(payee=SUPPLIES | {"name": " "}), "parameters.payee.name"),
        (transfer(payee=SUPPLIES | {"name": "A\x00B"}), "parameters.payee.name"),
        (transfer(payee=SUPPLIES | {"bic": "COBADEFF"}), "parameters.payee.bic"),
        (transfer(payee="Example Supplies"), "parameters.payee"),
        (transfer(currency="EURO"), "parameters.currency"),
        (transfer(currency="XAU"), "parameters.currency"),
        (transfer(reference="x" * 1001), "parameters.reference"),
        (transfer(expires_in=0), "expires_in"),
        (transfer(expires_in="60"), "expires_in"),
        (transfer(action="payment.wire"), "action"),
        (transfer(parameters=None), "parameters"),
        (tool_call(["a"]), "parameters.arguments"),
        ({"status": "information"}, "text"),
        ({"action": "tool.call"}, "status"),
        (tool_call({"text": "\ud800"}), "parameters.arguments.text"),
        (tool_call({"\ud800": 1}), "parameters.arguments.\\ud800"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_the_field(agent, body, field):
    assert refused(agent.send(body), 422, "invalid")["field"] == field


@pytest.mark.parametrize(
    "number", ["1e20", "9007199254740993", "0.10000000000000001", "1e-400", "1e9999999999999999999", "NaN"]
)
def test_a_number_that_json_cannot_keep_is_refused(agent, number):
    problem = refused(agent.send(with_literal(tool_call({"n": [0, "?"]}), number)), 422, "invalid")
    assert problem["errors"][0]["pointer"] == "/parameters/arguments/n/1"


def test_tool_arguments_are_kept_as_they_are(agent):
    arguments = {
        "share": 0.1,
        "tiny": 1e-7,
        "big": 2**53 - 1,
        "text": " a\x00\u202e😀\r\n",
        "": [None, {}],
        "approved": 1,
    }
    assert stored(agent, tool_call(arguments))["arguments"] == arguments


def test_a_duplicate_key_is_refused(agent):
    problem = refused(agent.send(with_literal(transfer("?"), '"1.00", "amount": "9000.00"')), 422, "invalid")
    assert problem["field"] == "parameters.amount"


def test_a_byte_order_mark_changes_nothing(agent):
    body = json.dumps(tool_call())
    assert ok(agent.send(body, "saved"), 201) == ok(agent.send(body.encode("utf-8-sig"), "saved"))


@pytest.mark.parametrize("body", [b"", b"{", b'{"a": 1,}', '{"a": "é"}'.encode("cp1252"), "{}".encode("utf-16")])
def test_what_is_not_json_is_a_400(agent, body):
    refused(agent.send(body), 400, "malformed")


@pytest.mark.parametrize(("depth", "status"), [(64, 201), (65, 422), (200_000, 422)])
def test_nesting_has_a_limit(agent, depth, status):
    lists = depth - 3
    assert agent.send(with_literal(tool_call({"a": "?"}), "[" * lists + "]" * lists)).status_code == status


@pytest.mark.parametrize(("size", "status"), [(2**20, 201), (2**20 + 1, 413)])
def test_size_has_a_limit(agent, size, status):
    padding = size - len(json.dumps(tool_call({"a": ""})))
    assert agent.send(tool_call({"a": "x" * padding})).status_code == status


ANY_TEXT = st.text(st.characters(), max_size=8)
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | ANY_TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(ANY_TEXT, inner, max_size=3),
    max_leaves=6,
)
PLACES = [
    *(transfer(**{key: "?"}) for key in ("amount", "currency", "payee", "reference", "status", "action", "text")),
    *(transfer(**{key: "?"}) for key in ("parameters", "rationale", "attachments", "expires_in", "run", "sources")),
    *(transfer(payee=SUPPLIES | {key: "?"}) for key in SUPPLIES),
    *(tool_call(profile={key: "?"}) for key in ("model", "tools")),
    *(tool_call("?"), tool_call(tool="?"), tool_call({"a": "?"}), {"status": "information", "text": "?"}, "?"),
]


@settings(max_examples=400, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(place=st.sampled_from(PLACES), value=ANY_JSON)
def test_no_input_gives_a_500(console, place, value):
    response = console.agent.send(with_literal(place, json.dumps(value)))
    assert response.status_code in (201, 422)
    if response.status_code == 201:
        console.reviewer.page(response.json())
