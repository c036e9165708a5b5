import html
import re

import pytest

from tests.support.clients import STRANGER, tool_call, transfer
from tests.support.console import client, intruder


def listed(page):
    return re.findall(r'href="/proposals/([0-9a-f]{32})"', page)


def test_the_inbox_shows_what_waits_for_me_most_urgent_first(console, agent, reviewer):
    calm, urgent = agent.propose(tool_call()), agent.propose(transfer(payee=STRANGER, expires_in=600))
    signed = agent.propose(transfer("20000.00"))
    reviewer.approve(signed)
    console.add_agent(owner=reviewer).propose(tool_call())

    page = reviewer.page("/")
    assert listed(page) == [urgent["id"], calm["id"]]
    assert "Example Stranger Ltd is not in the payee register" in page
    assert signed["id"] in listed(console.second.page("/"))


def test_the_inbox_is_paged(agent, reviewer):
    ids = [agent.propose(tool_call())["id"] for _ in range(60)]
    for tab in ("mine", "open"):
        first = reviewer.page(f"/?show={tab}")
        onward = html.unescape(re.search(r'href="([^"]+)">Next page', first)[1])
        assert sorted(listed(first) + listed(reviewer.page(f"/{onward}"))) == sorted(ids)


def test_an_agents_text_stays_text(console, agent, reviewer):
    nasty = '<img src=x onerror="alert(1)">\u202e\u200b'
    proposals = [
        agent.propose(
            transfer(payee=STRANGER | {"name": nasty}, reference=nasty, sources={nasty: nasty, "items": "x"})
        ),
        agent.propose(tool_call({nasty: [nasty]}, tool=nasty, rationale=nasty, profile={"model": nasty}, run=nasty)),
        agent.propose({"status": "information", "text": nasty}),
    ]
    agent.send(transfer() | {nasty: 1})

    pages = [*map(reviewer.page, [*proposals, "/", "/?show=closed"]), console.compliance.page("/timeline")]
    for page in pages:
        body = page.partition("</title>")[2]
        assert "&lt;img src=x" in body
        assert "\\u202e" in body
        assert not any(raw in page for raw in ("<img src=x", "\u202e", "\u200b"))


def test_altered_bytes_are_never_shown(console, agent, reviewer):
    proposal = agent.propose(transfer("1250.00"))
    with intruder("audit_content") as cursor:
        cursor.execute(
            "UPDATE audit_content SET raw = convert_to(replace(convert_from(raw, 'UTF8'), '1250.00', '12.50'), 'UTF8')"
        )

    response = reviewer.get(proposal["review_url"])
    assert response.status_code == 409
    assert "12.50" not in response.text
    assert "console.alarm" in console.kinds(proposal)


def test_the_page_shows_what_changed(agent, reviewer):
    proposal = agent.revise(agent.propose(transfer(reference="A")), transfer(payee=STRANGER, reference="A"))
    changed = re.findall(r'<h3 class="code"><bdi>(.*?)</bdi>', reviewer.page(proposal))
    assert changed == ["payee.iban", "payee.name"]


def test_the_timeline_is_for_those_who_oversee(console, agent, reviewer):
    proposal = agent.propose()
    reviewer.approve(proposal)
    agent.revise(proposal, transfer("9000.00"))

    words = html.unescape(re.sub("<[^>]+>", "", console.compliance.page("/timeline")))
    assert "Reviewer 1 signed to approve €1,250.00 to Example Supplies GmbH (revision 1)" in words
    assert "data-ceremony" not in console.compliance.page(agent.propose())
    assert reviewer.get("/timeline").status_code == 403


def test_pages_cannot_be_framed_and_run_no_foreign_script(reviewer):
    policy = reviewer.get("/").headers["Content-Security-Policy"]
    assert {"frame-ancestors 'none'", "script-src 'self'", "default-src 'none'"} <= set(policy.split("; "))


@pytest.mark.parametrize(
    ("hiding", "shown"),
    [("\n" * 70, "(\\n 70 times)"), (" " * 900, "(\\u0020 900 times)"), ("e" + "\u0301\u0302" * 3, "\\u0301")],
)
def test_nothing_hides_behind_blank_space_or_stacked_marks(agent, reviewer, hiding, shown):
    assert f"<mark>{shown}</mark>" in reviewer.page(agent.propose(tool_call({"command": f"echo{hiding}rm -rf /"})))


def test_a_page_is_not_much_larger_than_its_proposal(agent, reviewer):
    assert len(reviewer.page(agent.propose(tool_call({"zeros": [0] * 300_000})))) < 700_000


def test_refusals_do_not_push_the_steps_out_of_the_history(agent, reviewer):
    proposal = agent.propose(tool_call())
    for _ in range(101):
        agent.act(proposal, "claim")
    assert " proposed this" in reviewer.page(proposal)


def test_odd_cookies_and_positions_are_not_errors(reviewer):
    assert reviewer.get("/", params={"after": f"2020-01-01T00:00:00+23:00_{'0' * 32}"}).status_code == 200
    assert client().get("/", headers={"Cookie": 'sessionid="\\000aaaaaaaaaaaa"'}).status_code == 302


def test_drills_and_webhooks_are_among_the_set_up_and_notifications_in_the_header(console, reviewer):
    assert 'href="/notifications"' in reviewer.page("/").partition("</header>")[0]
    for path in ("/admin/people", "/admin/drills", "/webhooks"):
        main = console.compliance.page(path).partition("<main")[2].partition("</main>")[0]
        assert f'href="{path}" aria-current="page"' in main
        assert 'href="/admin/drills"' in main
        assert 'href="/webhooks"' in main
