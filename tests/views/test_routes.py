"""Paths are spelled out in urls.py alone. Everything else asks for a route by its name."""

import re
from collections import Counter
from pathlib import Path

import pytest
from django.urls import URLResolver, get_resolver, reverse

from approvals.core import links

ROOT = Path(__file__).parents[2]
TEMPLATES = sorted((ROOT / "templates").rglob("*.html"))
SCRIPTS = sorted((ROOT / "static/js").glob("*.js"))
# A quoted path, a link to the root, or a path that is appended to a variable or a tag.
HARD_CODED = re.compile(r"""["'`]/[a-z]|(?<!data-key)="/["?{]|\}/[a-z]""")


def routes(resolver, namespace=""):
    for each in resolver.url_patterns:
        if isinstance(each, URLResolver):
            yield from routes(each, f"{each.namespace}:" if each.namespace else namespace)
        else:
            yield each.name and namespace + each.name, str(each.pattern)


def test_every_route_has_a_name_of_its_own():
    found = set(routes(get_resolver()))
    assert [path for name, path in found if not name] == []
    pages = Counter(name for name, _ in found if not name.startswith("api:"))
    assert [name for name, count in pages.items() if count > 1] == []


@pytest.mark.parametrize(
    "source",
    ['href="/"', 'href="/?show=open"', 'hx-post="/freeze"', 'href="{{ url }}/case"', "post(`${here}/begin`)"],
)
def test_a_hard_coded_path_is_recognised(source):
    assert HARD_CODED.search(source)


def test_no_template_or_script_hard_codes_a_path():
    assert TEMPLATES
    assert SCRIPTS
    found = [
        f"{file.relative_to(ROOT)}:{number}"
        for file in TEMPLATES + SCRIPTS
        for number, line in enumerate(file.read_text().splitlines(), 1)
        if HARD_CODED.search(line)
    ]
    assert found == []


def test_every_route_that_a_template_names_exists():
    named = {name for file in TEMPLATES for name in re.findall(r"""\{% url ['"]([^'"]+)""", file.read_text())}
    assert "inbox" in named
    assert named - {name for name, _ in routes(get_resolver())} == set()


@pytest.mark.parametrize("route", ["proposal", "case-file", "api:proposal"])
def test_the_cached_path_is_the_one_that_django_gives(route):
    assert links.path_for_id(route, "0f" * 16) == reverse(route, args=["0f" * 16])
