import html
import io
import re
from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from approvals.identity import agents, people
from approvals.identity.authority import AuthorityTransaction
from approvals.oversight import daily_counts, figures, health, indexing, replay
from approvals.policy.rules import Policy
from approvals.proposals.models import Proposal
from approvals.views.oversight import search, timeline
from audit.models import Alarm, Entry
from tests.audit.test_bundles import ALLOWANCE
from tests.oversight.support import found, words
from tests.support.clients import STRANGER, ok, tool_call, transfer
from tests.support.console import intruder, work

PAGES = ["", "/search", "/oversight", "/oversight?days=364", "/authority", "/records", "/health", "/entries/1"]
FILES = ["/export/entries.csv", "/export/proposals.jsonl", "/export/log.jsonl"]


def test_the_pages_are_for_those_who_oversee_and_text_stays_text(console, agent, reviewer):
    hostile = "<script>\u202e"
    proposal = agent.propose(tool_call({hostile: hostile}, rationale=hostile, profile={"model": hostile}))
    reviewer.decide("reject", proposal, comment=hostile)
    console.compliance.ask("place_hold", covers=proposal["id"], reason=hostile)
    pages = [*(f"/timeline{page}" for page in PAGES), f"/proposals/{proposal['id']}/case"]
    for path in pages:
        assert not re.search("<script>|\u202e", console.compliance.page(path)), path
    for path in (*pages, *(f"/timeline{file}" for file in FILES), f"/proposals/{proposal['id']}/evidence"):
        assert (reviewer.get(path).status_code, console.admin.get(path).status_code) == (403, 200), path


@pytest.mark.parametrize("by_the_index", [False, True])
def test_each_filter_finds_its_proposals(console, agent, reviewer, bank, monkeypatch, by_the_index):
    if by_the_index:
        monkeypatch.setattr("approvals.oversight.queries.search._SCANNED_PER_RESULT", 0)
        monkeypatch.setattr("approvals.oversight.queries.search._SAMPLE_SIZE", 3)
        monkeypatch.setattr("approvals.oversight.search._SHORT_PERIOD_SHARE", 2)
    payee = STRANGER | {"name": "Müller & Söhne"}
    paid = agent.propose(transfer("99.50", payee=payee, reference="RE-4711", profile={"model": "large-2.5"}))
    first = agent.propose(transfer("1000", currency="JPY", rationale="Quarterly hosting"))
    revised = agent.revise(first, transfer("2000", currency="JPY"))
    other = console.add_agent().propose(tool_call({"nested": [{"cluster": "Frankfurt"}]}))
    reviewer.approve(paid)
    work(bank)
    today = timezone.now().date()
    for filters, expected in [
        ({}, [other, revised, paid]),
        ({"text": "re-4711"}, [paid]),
        ({"text": "QUARTERLY host"}, [revised]),
        ({"text": "frankfurt"}, [other]),
        ({"text": "gb82 west 1234 5698 7654 32"}, [paid]),
        ({"text": other["id"]}, [other]),
        ({"text": paid["fingerprint"]}, [paid]),
        ({"text": "quarterly frankfurt"}, []),
        ({"text": "' | !\\ & :*"}, []),
        ({"payee": "muller sohne"}, [paid]),
        ({"payee": "quarterly"}, []),
        ({"text": "eur", "payee": "mull", "status": "succeeded"}, [paid]),
        ({"payee": "exam", "status": "failed"}, []),
        ({"payee": "exam", "text": "frankfurt", "status": "denied"}, []),
        ({"payee": "exam", "action": "tool.call"}, []),
        ({"iban": "de89 3704"}, [revised]),
        ({"least": "99.5", "most": "99.50"}, [paid]),
        ({"least": "1500", "currency": "jpy"}, [revised]),
        ({"agent": console.agent_id}, [revised, paid]),
        ({"model": "large-2.5"}, [paid]),
        ({"person": reviewer.id}, [paid]),
        ({"action": "tool.call"}, [other]),
        ({"action": "x'\\"}, []),
        ({"status": "succeeded"}, [paid]),
        ({"status": "proposal", "agent": console.agent_id}, [revised]),
        ({"fingerprint": first["fingerprint"][7:20]}, [revised]),
        ({"first": today, "last": today}, [other, revised, paid]),
        ({"first": today, "payee": "exam", "currency": "JPY"}, [revised]),
        ({"last": today - timedelta(days=1)}, []),
    ]:
        assert found(console.compliance, **filters) == [each["id"] for each in expected], filters


def test_a_day_is_the_viewers_day(console, agent, later):
    later(hours=(23 - timezone.now().hour) % 24)
    proposal, day = agent.propose(), timezone.now().date()
    ok(console.compliance.sign_in())
    assert found(console.compliance, first=day, last=day, zone="Asia/Tokyo") == []
    assert found(console.compliance, first=day + timedelta(days=1), zone="Asia/Tokyo") == [proposal["id"]]
    assert proposal["id"] in console.compliance.page(f"/timeline?first={day}&last={day}")
    assert proposal["id"] not in console.compliance.page(f"/timeline?last={day}&zone=Asia/Tokyo")


@pytest.mark.parametrize("path", ["", "/search", "/authority", "/export/entries.csv", "/export/proposals.csv"])
def test_no_filter_gives_a_500(console, path):
    names = ["text", "least", "first", "last", "day", "zone", "before", "actor", "subject", "fingerprint", "status"]
    for rubbish in ("\x00", "9" * 300, "NaN", "1e999", "9999-12-31", "0001-01-01", "../x", "²", "Europe"):
        for chosen in (names, ["text", "fingerprint", "subject", "iban"], ["zone"]):
            response = console.compliance.get(f"/timeline{path}", params=dict.fromkeys(chosen, rubbish))
            assert response.status_code in (200, 422), rubbish
    ambiguous = console.compliance.get(f"/timeline{path}?first=01/02/2027&day=01/02/2027")
    assert "year, month and day" in ambiguous.text


@pytest.mark.parametrize("path", ["/timeline/search?action=payment.transfer", "/timeline?show=persona"])
def test_paging_neither_repeats_nor_skips_while_more_arrives(console, agent, monkeypatch, path):
    monkeypatch.setattr(search, "PAGE_SIZE", 2)
    monkeypatch.setattr(timeline, "PAGE_SIZE", 2)
    monkeypatch.setattr("approvals.oversight.queries.search._SCANNED_PER_RESULT", 1)
    expected, seen = [agent.propose(transfer(rationale="Due"))["id"] for _ in range(5)][::-1], []
    while path:
        page = console.compliance.page(path)
        seen += re.findall(r"/proposals/(\w+)/case", page)
        agent.propose(transfer(rationale="Due"))
        onward = re.search(r'rel="next" href="([^"]+)"', page)
        path = onward and path.partition("?")[0] + html.unescape(onward[1])
    assert seen == expected


def test_the_timeline_has_two_lanes_and_each_entry_opens_to_its_proof(console, agent, reviewer):
    reviewer.approve(agent.propose(transfer(rationale="It is due.")))
    page = console.compliance.page("/timeline")
    assert "It is due." in re.search(r'<li class="persona">.*?</li>', page, re.S)[0]
    signatures = words(console.compliance.page(f"/timeline?show=signatures&actor={reviewer.id}"))
    assert re.search(r"UTC Reviewer 1 signed to approve €1,250.00", signatures)
    assert "payables-agent proposed" not in signatures

    entry = Entry.objects.get(kind="review.approved")
    assert "is in the log" in console.compliance.page(f"/timeline/entries/{entry.id}")
    with intruder("audit_entry") as cursor:
        altered = bytes(entry.raw).replace(reviewer.id.encode(), console.second.id.encode())
        cursor.execute("UPDATE audit_entry SET raw = %s WHERE id = %s", [altered, entry.id])
    assert "is not in the log" in console.compliance.page(f"/timeline/entries/{entry.id}")
    assert console.compliance.get(f"/timeline/entries/{10**30}").status_code == 404


def test_a_replay_uses_the_policy_and_the_facts_of_that_time(console, agent, reviewer, monkeypatch):
    agent.propose(transfer("9000.00", payee=STRANGER))
    proposal = agent.propose(transfer("2000.00", payee=STRANGER))
    reviewer.approve(proposal)
    console.adopt("actions: {tool.call: {mode: gate}}")
    page = words(console.compliance.page(f"/proposals/{proposal['id']}/case"))
    for expected in (
        "gives the same assessment: 2 reviewers",
        "payee.total_24h = 1100000, from running totalslimit = 1000000 Not met, so it needs 2 reviewers.",
        'payee.status = "new", from payee register Not met, so reviewers are warned.',
        "Reviewer 1Device-bound passkey",
        "The evidence is valid",
    ):
        assert expected in page
    call_command("replay", proposal["id"], stdout=(printed := io.StringIO()))
    assert "the same assessment" in printed.getvalue()

    evaluate = Policy.evaluate
    monkeypatch.setattr(Policy, "evaluate", lambda self, action, parameters, _: evaluate(self, action, parameters, {}))
    assert not replay.replay_assessments(Proposal.objects.get(id=proposal["id"]))[0].is_same
    with pytest.raises(CommandError, match="does not give"):
        call_command("replay", proposal["id"], stdout=printed)


def test_who_could_approve_on_a_date(console, later):
    start = timezone.now().date()
    later(days=2)
    console.change(people.set_roles, console.third.id, [])
    console.invite("reviewer", name="Without a passkey")
    console.add_rules("  - {name: big, title: Large sums, require: {finance: 1}}")
    later(days=2)
    ok(console.compliance.sign_in())

    def on(days):
        return words(console.compliance.page(f"/timeline/authority?day={start + timedelta(days=days)}"))

    assert "had not been set up" in on(-2)
    assert (
        "If this check fails: Under €10,000 to this payee in 24 hours2 reviewers Reviewer 1 Reviewer 2 Reviewer 3"
        in on(1)
    )
    assert "payables-agentAdministrator 1" in on(1)
    assert "Large sums" not in on(1)
    assert "Reviewer 3 until" in on(2)
    assert "Large sums1 of finance No one" in on(3)
    assert not re.search("Reviewer 3|Without a passkey", on(3))


def test_who_could_approve_marks_whoever_issued_the_agents_token(console, reviewer):
    with AuthorityTransaction() as tx:
        agents.issue_token(tx, console.agent_id, agents.token_digest(agents.new_token()), actor=reviewer.id)
    page = words(console.compliance.page("/timeline/authority"))
    assert re.search(r"Reviewer 1 [^R]*\(not for payables-agent\) Reviewer 2", page)


def test_the_figures_count_what_happened(console, agent, reviewer, bank, later, monkeypatch):
    monkeypatch.setattr("secrets.randbelow", lambda draws: draws - 1)
    console.add_rules(ALLOWANCE)
    read, hurried, rejected, at_once = agent.propose(), agent.propose(), agent.propose(), agent.propose(tool_call())
    console.third.approve(at_once)
    console.qualify({"model": "small"})
    agent.propose(transfer("10.00", profile={"model": "small"}))
    agent.propose(transfer(currency="USD"))
    assert agent.send(transfer(approved=True)).status_code == 422
    later(minutes=5)
    reviewer.approve(read)
    reviewer.approve(hurried)
    console.second.decide("abstain", rejected)
    console.second.decide("reject", rejected)
    work(bank)

    page = words(console.compliance.page("/timeline/oversight"))
    for expected in (
        *("Proposed6", "Rejection rate25.0%1 of 4", "Abstention rate25.0%", "Authorized by policy125.0%"),
        *("too fast to read266.7%", "check that could not run1", "Attempts to self-approve1", "Outcomes unknown0"),
        *("Amount paid€2,510.00", "Under 10 seconds1", "1 to 10 minutes3", "payee-total1", "payables-agent1"),
    ):
        assert expected in page
    assert found(console.compliance, flag="hasty", agent=console.agent_id) == [at_once["id"], hurried["id"]]
    indexing.wait_until_complete()
    assert figures.for_last_days(7).totals[daily_counts.PROPOSED].total() == 6


def test_the_log_is_verified_in_place_and_damage_raises_an_alarm(console, agent):
    agent.propose()
    assert health.verification_is_due()
    call_command("verify_log", stdout=io.StringIO())
    assert not health.verification_is_due()
    assert "entries verified" in console.compliance.page("/timeline/health")

    with intruder("audit_entry") as cursor:
        cursor.execute("UPDATE audit_entry SET subject = 'hidden' WHERE kind = 'proposal.submitted'")
    with pytest.raises(CommandError, match="changed outside the console"):
        call_command("verify_log")
    assert Alarm.objects.get().subject == "log"
    assert "There is an open alarm about the log" in console.compliance.page("/timeline/health")
