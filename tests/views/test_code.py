"""Code is numbered and highlighted, revisions are compared by line, and neither hides anything."""

import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from approvals.core import text
from approvals.views import code_blocks, line_diff, text_filters
from tests.support.clients import tool_call
from tests.views.reading import words


def text_of(markup):
    return html.unescape(re.sub("<[^>]+>", "", markup))


def test_many_rows_of_sql_do_not_bury_the_last_statement(agent, reviewer):
    rows = ",\n".join(f"({n}, 'a; DROP', 'b', 'c', 'd')" for n in range(520))
    page = reviewer.page(agent.propose(tool_call({"sql": f"INSERT INTO t VALUES\n{rows};\ndelete FROM users;"})))
    assert "Statements: INSERT on line 1, DELETE on line 522." in words(page)
    assert '<span class="line"><span class="keyword">delete</span>' in page


def test_a_long_list_leaves_its_neighbours_laid_out():
    assert "<dt><bdi>then</bdi></dt>" in text_filters.value({"rows": [0] * 5000, "then": "DELETE"})


@given(st.text("ab '\"#<&$(\\\n\t\r\u202e\ue000\u0430", max_size=40), st.sampled_from(["", "bash", "sql", "python"]))
def test_highlighting_keeps_every_character(source, language):
    shown = re.search("<code[^>]*>(.*)</code>", code_blocks.render(source, language), re.S)[1]
    expected = "".join(piece for piece, _ in text.split_escapes(source, keep="\n\t"))
    assert text_of(shown) == expected.replace("\r\n", "\n") + "\n"


@pytest.mark.parametrize(
    ("source", "is_odd"),
    [("a\r\n\r\n" + "\t" * 7 + "b", False), ("safe\rrm -rf", True), ("\r\n" * 50, True), ("\t" * 50, True)],
)
def test_indents_and_windows_line_endings_are_not_hidden_characters(source, is_odd):
    assert text_filters.is_odd(source) == is_odd


def test_a_revision_of_one_character_shows_one_line(agent, reviewer):
    script = "\n".join(f"echo step {n}" for n in range(40))
    proposal = agent.propose(tool_call({"script": script}))
    page = reviewer.page(agent.revise(proposal, tool_call({"script": script.replace("step 20", "stop 20")})))
    assert re.findall("<(del|ins)><bdi>(.*?)</bdi>", page) == [
        ("del", "echo st<b>e</b>p 20"),
        ("ins", "echo st<b>o</b>p 20"),
    ]
    assert "step 5" not in page.partition('id="changes"')[2]


@given(*[st.lists(st.sampled_from(["a", "b", "<c>", ""]), min_size=1, max_size=15)] * 2)
def test_a_diff_accounts_for_every_line(old, new):
    lines = line_diff.between("\n".join(old), "\n".join(new))
    removed, added = ({getattr(line, side) for line in lines if line.kind != "same"} for side in ("old", "new"))
    kept = [[each for n, each in enumerate(all, 1) if n not in gone] for all, gone in ((old, removed), (new, added))]
    assert kept[0] == kept[1]
    assert all(text_of(line.html) == new[line.new - 1] for line in lines if line.new)
