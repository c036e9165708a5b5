"""A migration may add a field to a sealed model without sealing its rows again."""

from datetime import UTC, datetime

import pytest
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.test.utils import isolate_apps

from audit.seals import Sealed

# Each new field, the value that its migration gives to stored rows, and others that SQL could put there.
NEW_FIELDS = {
    "false": (lambda: models.BooleanField(default=False), False, [True]),
    "zero": (lambda: models.IntegerField(default=0), 0, [1, -1]),
    "list": (lambda: ArrayField(models.TextField(), default=list), [], [[""], ["a"]]),
    "object": (lambda: models.JSONField(default=dict), {}, [[], None, False, 0, "", {"a": 1}]),
    "text": (lambda: models.TextField(blank=True), "", ["a"]),
    "null number": (lambda: models.IntegerField(null=True), None, [0, 1]),
    "null boolean": (lambda: models.BooleanField(null=True), None, [False, True]),
    "null text": (lambda: models.TextField(null=True), None, ["", "a"]),
    "null time": (lambda: models.DateTimeField(null=True), None, [datetime.fromtimestamp(0, UTC)]),
    "zero or null": (lambda: models.IntegerField(null=True, default=0), 0, [None, 1]),
    "null, with a default for new rows": (lambda: models.IntegerField(null=True, default=5), None, [0, 5]),
}


def seal_of_row(fields, **values):
    with isolate_apps("audit"):
        attributes = {"__module__": "audit.models", "id": models.TextField(primary_key=True), **fields}
        row = type("Row", (Sealed,), attributes)(id="1", **values)
    row.reseal()
    return row.seal


@pytest.mark.parametrize(("field", "initial", "others"), NEW_FIELDS.values(), ids=NEW_FIELDS)
def test_a_stored_seal_fits_the_initial_value_of_a_new_field_and_no_other(field, initial, others):
    stored = seal_of_row({})
    seals = [seal_of_row({"new": field()}, new=value) for value in (initial, *others)]

    assert seals[0] == stored
    assert len(set(seals)) == len(seals)
