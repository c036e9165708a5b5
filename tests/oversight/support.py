import html
import re

from django.apps import apps
from django.db import connection


def words(page):
    return " ".join(html.unescape(re.sub("<[^>]+>", "", page)).split())


def found(person, /, **filters):
    """The ids on the first page of a search."""
    response = person.get("/timeline/search", params=filters)
    assert response.status_code == 200, words(response.text)
    return re.findall(r'href="/proposals/(\w+)/case"', response.text)


def tables_with(*strings):
    """Searches every table of the database, as text and as bytes, whatever the case."""
    holding = set()
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT format('%I.%I', schemaname, tablename) FROM pg_tables"
            " WHERE schemaname NOT IN ('pg_catalog', 'information_schema')"
        )
        tables = [table for (table,) in cursor.fetchall()]
        assert len(tables) >= len(apps.get_models())
        for table in tables:
            cursor.execute(f"SELECT * FROM {table}")
            dump = repr(cursor.fetchall()).lower()
            holding.update((table.partition(".")[2], string) for string in strings if string.lower() in dump)
    return holding


def listed(console, **what):
    """The texts that an erasure offers to choose from, each with its key."""
    response = console.compliance.get(f"/timeline/records/{next(iter(what))}", params=what)
    assert response.status_code == 200, words(response.text)
    return {
        words(text): key
        for key, text in re.findall(r'name="texts" value="(\w+)">(.*?)<span class="quiet', response.text, re.S)
    }


def reader_token(console, scope, name="A reader"):
    response = console.compliance.submit("/timeline/readers", name=name, scope=scope)
    console.countersign(response)
    return re.search(r"csr_[\w-]+", response.text)[0]
