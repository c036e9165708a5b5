"""Real banks' reports. What is expected of each was read from the files themselves."""

from decimal import Decimal

import pytest

from approvals.core import exceptions
from approvals.execution.sepa.reports import parse
from tests.support import vectors

pytestmark = vectors.needed

STATUSES = {
    "cross_river/pain_002_batch_rejected": [("something else", "")],  # of a direct debit
    "cross_river/pain_002_credit_accepted": [
        ("accepted", "0000000000000108"),
        ("well formed", ""),
        ("well formed", ""),
    ],
    "cross_river/pain_002_debit_accepted": [("something else", id) for id in ("DD1-1", "DD1-2", "DD1-3", "", "")],
    "cross_river/pain_002_transaction_rejected": [
        *(("rejected as a repeat", id) for id in ("sanity-10-1-12-1-21", "example01234567", "example012345678")),
        *(("rejected as a repeat", ""), ("well formed", "")),
    ],
    "goldman_sachs/pain_002_v3_accepted": [("accepted", "GSDGFKfLURaHb")],
    "goldman_sachs/pain_002_v3_group_accepted": [("well formed", "")],
    "goldman_sachs/pain_002_v3_payment_accepted": [("accepted", "")],
}
# Debit, credit or reversal for each entry, and one entry in full.
STATEMENTS = {
    "goldman_sachs/camt_053_uk_v2_1": ("ddcdcd", 5, "GSEOOM9QJYXKHLO", "15.00"),
    "goldman_sachs/camt_053_us_v2_sample": ("cdccccdddcccccd", 7, "5741412", "25.00"),
    "ing/example_camt": ("cccccdddr", 5, "INGBE2EId545448451E5", "25.00"),
}


def sample(name):
    return (vectors.FOLDER / "iso20022-bank-samples" / f"{name}.xml").read_bytes()


@pytest.mark.parametrize("name", STATUSES)
def test_status_reports(name):
    assert [(line.kind, line.end_to_end_id) for line in parse(sample(name))] == STATUSES[name]


@pytest.mark.parametrize("name", STATEMENTS)
def test_statements(name):
    directions, number, id, amount = STATEMENTS[name]
    lines = parse(sample(name))
    assert "".join(line.kind[0] for line in lines) == directions
    assert (lines[number].end_to_end_id, lines[number].amounts[0][0]) == (id, Decimal(amount))


def test_ids_are_read_without_their_padding():
    assert parse(sample("goldman_sachs/pain_002_v3_payment_accepted"))[0].file_ids[1] == "xxx001220315B000XXXX"


def test_every_other_sample_is_an_order_and_is_refused_as_one():
    names = {f"{path.parent.name}/{path.stem}" for path in vectors.files("iso20022-bank-samples/*/*.xml")}
    for name in names - STATUSES.keys() - STATEMENTS.keys():
        with pytest.raises(exceptions.InvalidInput, match="payment order"):
            parse(sample(name))
