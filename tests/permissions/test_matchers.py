"""A match never covers more than was signed. The properties are held to readings that share no code with it."""

import copy
import json
import posixpath
from fractions import Fraction
from pathlib import PurePosixPath

import pytest
import rfc8785
from hypothesis import assume, given
from hypothesis import strategies as st
from jsonpointer import JsonPointer

from approvals.actions import matchers

NAMES = st.sampled_from(["a", "b", "0", "1", "", "a/b", "~0", "any", "one_of"])
NUMBERS = st.integers(-(2**53) + 1, 2**53 - 1) | st.floats(allow_nan=False, allow_infinity=False)
SCALARS = st.sampled_from([None, True, False, 0, 1, 1.0, -1, "1", "", "any", "é", "e\u0301", "/srv/app"])
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner, max_size=3), max_leaves=6
)
SEGMENTS = st.sampled_from(["srv", "app", "apple", "App", "..", ".", "", "...", "x", "a\\..", "\0", "app "])
TAILS = st.lists(SEGMENTS, max_size=5).map("/".join)


def covers(match, parameters):
    signed = {pointer: matchers.normalise(pointer, match) for pointer in match}
    return matchers.mismatch(signed, parameters) is None


def accepts(matcher, value):
    return covers({"/x": matcher}, {"x": value})


@given(st.lists(VALUES, min_size=1, max_size=3), VALUES)
def test_one_of_is_equality_of_canonical_json(choices, value):
    assert accepts({"one_of": choices}, value) == (rfc8785.dumps(value) in map(rfc8785.dumps, choices))
    assert accepts({"one_of": [*choices, value]}, value)


@given(NUMBERS.map(abs), NUMBERS)
def test_at_most_compares_the_numbers_as_they_are_written(limit, value):
    written = Fraction(json.dumps(value))
    assert accepts({"at_most": limit}, value) == (0 <= written <= Fraction(json.dumps(limit)))


@given(st.text("0159.-+e_, \n٣", max_size=6) | st.decimals(0, 200, places=20).map("{:f}".format) | VALUES)
def test_at_most_takes_nothing_that_could_be_read_as_more(value):
    if accepts({"at_most": "100.5"}, value):
        assert type(value) in (int, float) or set(value) <= set("0123456789.")
        assert 0 <= Fraction(value) <= Fraction(201, 2)


@given(
    st.sampled_from(["/srv/app", "/srv/app/", "/srv", "/"]), st.sampled_from(["/srv/app", "/srv/app/", "/", ""]), TAILS
)
def test_under_never_leads_out_of_its_folder(folder, start, tail):
    path = start + tail
    if accepts({"under": folder}, path):
        assert folder == "/" or PurePosixPath(posixpath.normpath(path)).is_relative_to(folder)
        assert path.startswith("/")
        assert not {"\0", "\\"} & set(path)
        assert ".." not in path


@st.composite
def signed_for(draw):
    """Parameters, an exact match for them at random depths, and the places of the objects that it looks into."""
    match, containers = {}, []

    def describe(value, steps):
        if not steps or (value and isinstance(value, dict | list) and draw(st.booleans())):
            containers.append(steps)
            for name, member in value.items() if isinstance(value, dict) else enumerate(value):
                describe(member, [*steps, str(name)])
        else:
            match[JsonPointer.from_parts(steps).path] = {"one_of": [value]}

    describe(parameters := draw(st.dictionaries(NAMES, VALUES, max_size=3)), [])
    return match, parameters, containers


@given(signed_for(), st.data())
def test_no_parameter_can_be_added_changed_or_left_out(case, data):
    match, parameters, containers = case
    assert covers(match, parameters)
    altered = copy.deepcopy(parameters)
    inside = JsonPointer.from_parts(data.draw(st.sampled_from(containers))).resolve(altered)
    if inside and data.draw(st.booleans()):
        del inside[-1 if isinstance(inside, list) else min(inside)]
    elif isinstance(inside, list):
        inside.append(data.draw(VALUES))
    else:
        inside[data.draw(NAMES)] = data.draw(VALUES)
    assume(rfc8785.dumps(altered) != rfc8785.dumps(parameters))
    # The pointer /0 is the same step into a list and into an object.
    assume(not any(isinstance(each, dict) and "0" in each for each in (inside, *parameters.values())))
    assert not covers(match, altered)


@given(st.dictionaries(NAMES, VALUES, max_size=3))
def test_any_frees_only_the_parameter_that_it_names(arguments):
    assert covers({"/arguments/a": "any"}, {"arguments": arguments}) == (arguments.keys() <= {"a"})


@pytest.mark.parametrize(
    ("matcher", "inside", "outside"),
    [
        ({"one_of": [1]}, [1, 1.0], [True, "1", [1]]),
        (
            {"at_most": "0.3"},
            [0, 0.3, "0.30"],
            [0.1 + 0.2, "0.30000000000000000000000000000001", -1, "-0", False, None],
        ),
        (
            {"under": "/srv/app/"},
            ["/srv/app", "/srv/app/a/b.txt"],
            ["/srv/apple", "/srv/app/../x", "srv/app/a", "/srv/app/a\0", "/srv/app/a\\b", "/srv", ["/srv/app"]],
        ),
    ],
)
def test_examples(matcher, inside, outside):
    assert all(accepts(matcher, each) for each in inside)
    assert not any(accepts(matcher, each) for each in outside)
    assert not covers({"/x": matcher}, {})


def test_only_any_may_be_missing():
    assert covers({"/a/b": "any"}, {})
    assert not covers({"/a/b": "any", "/a/c": {"one_of": [None]}}, {})
    assert not covers({"/a/b": "any"}, {"a": "text"})
    assert not covers({"/a/0": "any"}, {"a": "t"})
    assert not covers({}, {"a": {}})
