import re

import psycopg
import pytest

from approvals.oversight import indexing
from approvals.review import queries
from tests.support.clients import STRANGER, SUPPLIES, tool_call, transfer
from tests.support.console import work
from tests.views.reading import batch_of, listed, picks, words


@pytest.fixture(params=["in order", "by the index"])
def either_way(request, monkeypatch):
    """Shrinks a page and the glance, so that a few proposals are a long queue."""
    if request.param == "by the index":
        monkeypatch.setattr(queries, "_SCAN_SIZE", 3)
        monkeypatch.setattr("approvals.views.inbox.PAGE_SIZE", 2)


def every_page(person, query):
    found = []
    while query:
        page = person.page(f"/?{query}")
        found += listed(page)
        onward = re.search(r'href="\?([^"]+)">Next page', page)
        query = onward and onward[1].replace("&amp;", "&")
    return found


def test_a_row_says_why_who_else_and_how_long(agent, reviewer):
    agent.propose(transfer("25000.00", reference="Order 7", expires_in=1800))
    assert (
        "€25,000.00 to Example Supplies GmbH payables-agent · Order 7"
        " Payments to Example Supplies GmbH came to €25,000.00 in 24 hours"
        " Needs you and 1 reviewer29 minutes left"
    ) in words(reviewer.page("/"))


def test_search_and_filters(console, agent, reviewer, either_way):
    own = console.add_agent(owner=reviewer)
    barred = [own.propose(transfer("7.00"))["id"] for _ in range(4)]
    supplies, stranger, call = (
        agent.propose(body)["id"]
        for body in (transfer("1250.00"), transfer("9.00", payee=STRANGER | {"name": "Müller & O'Neil"}), tool_call())
    )
    for query, expected in {
        "q=": [supplies, stranger, call],
        "q=SUPPL": [supplies],
        "q=€1,250.00": [supplies],
        "q=1250": [supplies],
        "q=müller o'neil": [stranger],
        "q=gb82 west 1234": [stranger],
        "q=billing deploy": [call],
        f"q={call}": [call],
        "q=supplies müller": [],
        "q=for": [],
        "q=!:*|\\%00'": [],
        "q=²٣ 9!:*|\\'(": [],
        "action=tool.call": [call],
        "action=a'b\\": [],
        f"show=open&agent={console.agent_id}": [call, stranger, supplies],
        f"show=open&q={SUPPLIES['iban']}": [supplies, *barred[::-1]],
        "show=closed&q=supplies": [],
    }.items():
        assert every_page(reviewer, query) == expected, query


def test_a_payment_is_found_by_its_invoice_number(console, agent, reviewer, either_way):
    own = console.add_agent(owner=reviewer)
    barred = own.propose(transfer("1.00", reference="RE-70412"))["id"]
    first, by_amount, last, rejected = (
        agent.propose(transfer(amount, reference=reference))
        for amount, reference in (("2.00", "RE-70412"), ("70412.00", ""), ("3.00", "re 70412"), ("4.00", "RE-70412"))
    )
    agent.propose(transfer(reference="RE-70413"))
    reviewer.decide("reject", rejected)
    indexing.wait_until_complete()
    for query, expected in {
        "q=RE-70412": [first["id"], last["id"]],
        "q=70412": [first["id"], by_amount["id"], last["id"]],
        "q=RE-70412&action=tool.call": [],
        "show=open&q=RE-70412": [last["id"], first["id"], barred],
        "show=closed&q=RE-70412": [rejected["id"]],
    }.items():
        assert every_page(reviewer, query) == expected, query


def test_closed_proposals_are_searched_to_the_last_page(console, agent, reviewer, either_way):
    paid = [agent.propose(transfer("1250.00")) for _ in range(3)]
    call, stranger = agent.propose(tool_call()), agent.propose(transfer("9.00", payee=STRANGER, rationale="Supplies"))
    agent.propose(transfer("1250.00"))
    reviewer.decide("reject", *paid, call, stranger)
    for query, expected in {
        "q=example suppl": [stranger, *paid[::-1]],
        "q=€1,250.00": paid[::-1],
        "q=1250": paid[::-1],
        "q=GB82 WEST": [stranger],
        "q=service billing": [call],
        f"q={call['id']}": [call],
        f"action=tool.call&agent={console.agent_id}": [call],
        "q=!:*|\\%00'": [],
    }.items():
        assert every_page(reviewer, f"show=closed&{query}") == [each["id"] for each in expected], query
    assert reviewer.get("/?show=closed&q=example&after=x").status_code == 404


def test_what_i_signed_or_stood_aside_from_leaves_my_inbox_alone(console, agent, reviewer, either_way):
    proposals = [agent.propose(transfer("20000.00")) for _ in range(5)]
    reviewer.approve(*proposals[:3])
    reviewer.decide("abstain", proposals[3])
    assert every_page(reviewer, "show=mine") == [proposals[4]["id"]]
    assert every_page(console.second, "show=mine") == [each["id"] for each in proposals]


def test_an_empty_list_says_what_to_do(reviewer):
    assert "See what waits for others" in reviewer.page("/")
    assert "Clear the search" in reviewer.page("/?q=nobody")


def test_next_leads_down_the_inbox_and_then_home(agent, reviewer):
    calm, urgent = agent.propose(tool_call()), agent.propose(tool_call(expires_in=60))
    assert reviewer.get("/next").headers["Location"].endswith(urgent["id"])
    assert reviewer.get(f"/next?from={urgent['id']}").headers["Location"].endswith(calm["id"])
    assert reviewer.get(f"/next?from={calm['id']}").headers["Location"] == "/"
    reviewer.approve(calm)
    assert reviewer.get(f"/next?from={calm['id']}").headers["Location"].endswith(urgent["id"])
    reviewer.approve(urgent)
    assert reviewer.get("/next").headers["Location"] == "/"


def test_the_number_of_queries_is_fixed(agent, reviewer, bank, monkeypatch):
    statements, execute = [], psycopg.Cursor.execute
    # Counted here, as audit/sql.py goes past Django's own log of queries.
    monkeypatch.setattr(psycopg.Cursor, "execute", lambda *a, **k: (statements.append(a[1]), execute(*a, **k))[1])

    def queries(path):
        reviewer.page(path)
        statements.clear()
        reviewer.page(path)
        return len(statements)

    counts = []
    for more in (1, 20):
        reviewer.approve(*(agent.propose(transfer("1.00")) for _ in range(more)))
        work(bank)
        proposals = [agent.propose(transfer("1.00")) for _ in range(more)]
        batch = batch_of(picks(reviewer.page("/")))
        counts.append([queries(path) for path in ("/", "/?q=supplies", proposals[0], batch)])
    assert counts == [[10, 11, 24, 12]] * 2


def test_only_the_row_that_too_few_can_sign_says_so(console, agent, reviewer):
    console.add_rules("\n  - {name: crowd, title: Nine people, actions: [tool.call], require: {any: 9}}\n")
    for body in (transfer("1.00"), tool_call(), transfer("2.00")):
        agent.propose(body)
    assert reviewer.page("/").count("Too few people can sign this") == 1
