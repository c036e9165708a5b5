import html
import re

import pytest

from tests.support.clients import ok, tool_call
from tests.views.reading import words


def follow(person, path, page, direction="next"):
    return person.page(path + html.unescape(re.search(f'rel="{direction}" href="([^"]+)"', page)[1]))


def test_a_search_of_payees_is_kept_from_page_to_page(console, monkeypatch):
    monkeypatch.setattr("approvals.views.admin.pages.PAYEES_PER_PAGE", 2)
    ibans = {"Zeta One": "FI2112345600000785", "Zeta Three": "EE382200221020145685", "Zeta Two": "LU280019400644750000"}
    for name, iban in ibans.items():
        assert console.admin.ask("set_payee", name=name, iban=iban, standing="blocked").status_code == 200

    def names(page):
        return re.findall(r"Zeta [A-Z][a-z]+", words(page))

    first = console.admin.page("/admin/payees?find=zeta")
    second = follow(console.admin, "/admin/payees", first)
    assert (names(first), names(second)) == (["Zeta One", "Zeta Three"], ["Zeta Two"])
    assert "3\u20133 of 3" in words(second)
    assert 'rel="next"' not in second
    assert names(follow(console.admin, "/admin/payees", second, "prev")) == names(first)
    assert names(console.admin.page("/admin/payees?find=zeta&page=nonsense")) == names(first)
    assert names(console.admin.page(f"/admin/payees?find=zeta&page={10**30}")) == names(second)


def test_only_the_newest_policy_is_in_force_on_any_page(console, monkeypatch):
    monkeypatch.setattr("approvals.views.admin.pages.VERSIONS_PER_PAGE", 1)
    console.add_rules("# Revised\n")
    first = console.admin.page("/admin/policy")
    assert ">Current<" in first
    assert ">Current<" not in follow(console.admin, "/admin/policy", first)


def test_two_lists_on_one_screen_are_paged_apart(console, agent, reviewer, monkeypatch):
    monkeypatch.setattr("approvals.views.persona.pages.PAGE_SIZE", 1)
    for name in ("older", "newer"):
        ok(agent.post("/steps", {"run": f"{name}-run", "model": f"{name}-model"}), 201)
        agent.propose(tool_call(profile={"model": f"{name}-model"}))
    path = f"/agents/{console.agent_id}"
    assert "newer-model" in reviewer.page(path)

    console.qualify({"model": "older-model"})
    page = reviewer.page(f"{path}?runs=2")
    assert re.findall(r"\w+er-(?:model|run)", words(page)) == ["older-model", "older-run"]  # qualified profiles lead
    assert 'href="?runs=2&amp;profiles=2"' in page


@pytest.mark.parametrize("path", ["/admin/people", "/admin/agents", "/admin/budgets"])
def test_the_pages_of_a_list_in_settings_add_up_to_the_whole(console, monkeypatch, path):
    console.add_agent()
    console.countersign(
        console.admin.ask("set_budget", holder=console.agent_id, currency="EUR", period="day", limit="5")
    )

    def rows(page):
        return re.findall(r"(?s)<li>.*?</li>", re.findall(r'(?s)<ul class="(?:card )?items">.*?</ul>', page)[0])

    whole = rows(console.admin.page(path))
    monkeypatch.setattr("approvals.views.admin.pages.ROWS_PER_PAGE", 1)
    pages = [console.admin.page(path)]
    while 'rel="next"' in pages[-1]:
        pages.append(follow(console.admin, path, pages[-1]))
    assert len(pages) > 1
    assert [rows(page) for page in pages] == [[row] for row in whole]
