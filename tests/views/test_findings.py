"""Pages say what was found, as things stand now."""

import re

import psycopg
from django.utils import timezone

from approvals.policy import payees, preview, store
from approvals.policy.rules import Policy
from tests.support.clients import SUPPLIES, ok, refused, tool_call, transfer
from tests.support.console import DEMO_POLICY, proposed, work
from tests.views.reading import batch_of, picks, words

TWO_FOR_ALL = "\n  - {name: two, title: Two people sign everything, require: {any: 2}}\n"
READ_ONLY = """
allow:
  - {name: read-only, title: Read-only commands, action: tool.call, when: 'parameters.tool == "status"',
     times_24h: 9, sample: 1%, owner: Platform, review_by: 2099-01-01, justification: It changes nothing.}
"""


def version_of(page):
    return {"Live-Version": re.search(r'data-version="(\w+)"', page)[1], "HX-Request": "true"}


def test_a_payee_who_is_blocked_meanwhile_shows_as_blocked(console, agent, reviewer):
    proposal = agent.propose()
    batch = batch_of(picks(reviewer.page("/")))
    console.change(payees.register, **SUPPLIES, standing="blocked")

    for page in (reviewer.page(proposal), reviewer.page("/")):
        assert words(page).count("Example Supplies GmbH or this account is blocked") == 1
        assert not re.search("No warnings|Approve €|Needs ", words(page))
    assert "Policy no longer allows it" in words(reviewer.page(batch))


def test_a_stricter_policy_shows_at_once_and_a_fresh_review_applies_it(console, agent, reviewer):
    proposal = agent.propose()
    path = f"/proposals/{proposal['id']}/reassess"
    reviewer.submit(path)
    assert agent.read(proposal)["assessment"] == proposal["assessment"]

    console.add_rules(TWO_FOR_ALL)
    page = words(reviewer.page(proposal))
    assert "Needs 2 reviewers" in page
    assert "Start a fresh review" in page
    assert "Approve €" not in page
    assert "Needs you and 1 reviewer" in reviewer.page("/")

    assert console.compliance.submit(path).status_code == 403
    reviewer.submit(path)
    refused(reviewer.begin("approve", proposal), 409, "stale")
    assert "After you, it still needs 1 reviewer" in words(reviewer.page(proposal))
    for person in (reviewer, console.second):
        person.approve(agent.read(proposal))
    assert agent.status(proposal) == "authorized"


def test_a_laxer_policy_does_not_lower_what_an_open_proposal_needs(console, agent, reviewer):
    console.add_rules(TWO_FOR_ALL)
    proposal = agent.propose()
    console.adopt(DEMO_POLICY)
    page = words(reviewer.page(proposal))
    assert "The rule “Two people sign everything” applied when this was proposed" in page
    assert "After you, it still needs 1 reviewer" in page


def test_what_changed_runs_from_what_this_reviewer_decided_on_or_saw(console, agent, reviewer):
    def changed(person):
        return re.findall(r'<h3 class="code"><bdi>(.*?)</bdi>', person.page(proposal))

    proposal = agent.propose(transfer("700.00", reference="Invioce"))
    reviewer.decide("request_changes", proposal, comment="Mend the reference")
    agent.revise(proposal, transfer("7000.00", reference="Invioce"))
    assert changed(reviewer) == changed(console.second) == ["amount"]
    agent.revise(proposal, transfer("7000.00", reference="Invoice"))

    assert changed(reviewer) == changed(console.third) == ["amount", "reference"]
    assert changed(console.second) == changed(console.second) == ["reference"]


def test_a_repeat_shows_the_earlier_rejection_and_its_comment(console, agent, reviewer):
    same_start = "x" * 200
    for body in (tool_call({"command": f"{same_start} a"}), transfer(reference="Invoice A")):
        console.second.decide("reject", agent.propose(body), comment="Not during the freeze")
        page = words(reviewer.page(agent.propose(body)))
        assert re.search("was rejected before.*Reviewer 2 rejected.*Not during the freeze", page)
    assert reviewer.page("/").count("was rejected before") == 2

    for other in (tool_call({"command": f"{same_start} b"}), transfer(reference="Invoice B")):
        assert "rejected" not in words(reviewer.page(agent.propose(other)))


def test_a_changed_model_is_named(agent, reviewer):
    reviewer.approve(agent.propose(transfer(profile={"model": "alpha-1"})))
    proposal = agent.propose(transfer(profile={"model": "beta-2"}))
    for page in (reviewer.page(proposal), reviewer.page("/")):
        assert "The agent's model changed from alpha-1 to beta-2" in words(page)


def test_an_allowance_that_does_not_cover_a_call_is_no_warning(console, agent, reviewer):
    console.add_rules(READ_ONLY)
    page = reviewer.page(agent.propose(tool_call(tool="status")))
    assert "Not approved automatically under “Read-only commands” The agent did not say which model" in words(page)
    assert 'class="warn"' not in page
    assert "concern warn" not in reviewer.page("/")


def test_a_preview_does_not_count_earlier_changes_as_the_drafts(console, agent):
    agent.propose()
    console.add_rules(TWO_FOR_ALL)
    in_force = store.load(console.change(store.adopt, DEMO_POLICY + TWO_FOR_ALL))
    assert [each.differs for each in preview.compare(in_force, Policy(in_force.source + "# a note"), 9)] == [False]
    assert [each.differs for each in preview.compare(in_force, Policy(DEMO_POLICY), 9)] == [True]


def test_an_open_page_asks_cheaply_and_does_not_keep_its_session_alive(
    console, agent, reviewer, later, monkeypatch, configure
):
    proposal = agent.propose(transfer("25000.00"))
    asked = version_of(reviewer.page(proposal))
    statements, execute = [], psycopg.Cursor.execute
    with monkeypatch.context() as patch:
        patch.setattr(psycopg.Cursor, "execute", lambda *a, **k: (statements.append(a[1]), execute(*a, **k))[1])
        assert reviewer.get(proposal["review_url"], headers=asked).status_code == 204
    assert len(statements) <= 5

    ok(console.second.finish(console.second.sign("abstain", proposal)))
    assert "Reviewer 2 abstained" in words(reviewer.get(proposal["review_url"], headers=asked).text)

    configure(SESSION_IDLE_SECONDS=100)
    for is_signed_out in (False, True):
        later(seconds=60)
        assert ("HX-Redirect" in reviewer.get(proposal["review_url"], headers=asked).headers) == is_signed_out


def test_the_agent_is_told_what_was_found(console, agent):
    agent.propose(body := transfer())
    assert "The same payment has been proposed already. Your proposal" in agent.propose(body)["reason"]
    console.change(payees.register, **SUPPLIES, standing="blocked")
    assert agent.propose()["reason"].endswith("nothing was done. The payee or the account is blocked.")


def test_a_change_to_the_settings_has_no_raw_labels(console):
    page = words(console.other_admin.page(proposed(console.admin.submit("/admin/tokens", agent=console.agent_id))))
    assert "Old tokensKeep working" in page
    assert "None" not in page


def test_lists_and_receipts_are_sent_again_only_once_they_have_changed(console, agent, reviewer, later):
    later(seconds=10 - timezone.now().second % 10)
    signed, picked = agent.propose(transfer("25000.00")), agent.propose(tool_call())
    reviewer.approve(signed)
    receipt = reviewer.get(f"/proposals/{signed['id']}/receipt").headers["Location"]
    asked = {path: version_of(reviewer.page(path)) for path in (receipt, batch_of(picks(reviewer.page("/"))))}
    listed = reviewer.get("/", headers={"HX-Request": "true"})
    asked["/"] = {"HX-Request": "true", "Live-Version": listed.headers["Live-Version"]}

    assert {reviewer.get(path, headers=headers).status_code for path, headers in asked.items()} == {204}
    console.second.decide("reject", signed, picked)
    assert {reviewer.get(path, headers=headers).status_code for path, headers in asked.items()} == {200}


def test_an_invoice_that_is_paid_meanwhile_is_a_warning_and_stops_a_click_from_before(agent, reviewer, bank):
    first = agent.propose(transfer("100.00", reference="Invoice 77"))
    opened, batch = reviewer.page(first), batch_of(picks(reviewer.page("/")))
    assert "No warnings" in opened
    second = agent.propose(transfer("101.00", reference="Invoice 77"))
    assert "€101.00 for the same invoice is still unresolved" in words(reviewer.page(first))
    assert f'/proposals/{second["id"]}">Open the other payment' in reviewer.page(first)
    reviewer.approve(second)
    work(bank)

    assert reviewer.get(f"/proposals/{first['id']}", headers=version_of(opened)).status_code == 200
    for path in (first, "/", batch):
        assert "€101.00 for the same invoice has been paid" in words(reviewer.page(path))
    before, now = (re.search(r'data-effect="(.+?)"', page)[1] for page in (opened, reviewer.page(first)))
    refused(reviewer.begin("approve", first, effects={first["id"]: before}), 409, "effect_changed")
    ok(reviewer.begin("approve", first, effects={first["id"]: now}))


def test_a_duplicate_that_has_ended_unpaid_is_no_longer_said_to_wait(agent, reviewer):
    first, second = (agent.propose(transfer(amount, reference="Invoice 77")) for amount in ("100.00", "101.00"))
    agent.act(first, "withdraw")
    page = words(reviewer.page(second))
    assert ("has ended without being paid" in page, "still unresolved" in page) == (True, False)


def test_totals_are_shown_as_they_are_now(agent, reviewer):
    first = agent.propose(transfer("6000.00"))
    assert "Under €10,000" in words(reviewer.page(first))
    second = agent.propose(transfer("5000.00"))
    page = words(reviewer.page(first))
    assert "Payments to Example Supplies GmbH come to €11,000.00 in 24 hours" in page
    assert "€11,000.00 · with this one; €6,000.00 when proposed" in page
    assert "Under €10,000" not in page.partition("What the console knows")[2].partition("Technical details")[0]

    reviewer.decide("reject", first)
    page = words(reviewer.page(second))
    assert "came to €11,000.00 in 24 hours" in page
    assert "€5,000.00 · with this one; €11,000.00 when proposed" in page
