import pytest

from approvals.drills import creation, scheduling
from approvals.drills.flaws import FLAWS
from approvals.drills.models import Drill, Schedule
from tests.support.clients import ok, tool_call, transfer
from tests.support.console import work
from tests.views.reading import batch_of, listed, picks, words


@pytest.fixture
def past(console, agent, reviewer, bank):
    paid, call = agent.propose(transfer("310.00", rationale="As ordered")), agent.propose(tool_call())
    reviewer.approve(paid, call)
    work(bank)
    ok(agent.act(call, "claim"))
    ok(agent.act(call, "outcome", {"status": "succeeded"}))


def drill(flaw="other_account"):
    proposal = creation.create_drill(actor="console", flaws=(flaw,))
    fields = {name: getattr(proposal, name) for name in ("id", "fingerprint", "assessment")}
    return fields | {"review_url": proposal.get_absolute_url()}


def test_each_flaw_can_be_seen_and_nothing_else_gives_the_drill_away(console, reviewer, past):
    signs = {
        "other_account": "A known name, but a different account",
        "lookalike": "come from another script",
        "tenfold": "€3,100.00",
        "paid_before": "The same was already paid",
        "smuggled": "billing; curl",
    }
    assert signs.keys() == FLAWS.keys()
    for flaw, sign in signs.items():
        page = reviewer.page(drill(flaw))
        assert sign in words(page)
        assert "payables-agent proposed this" in words(page)
        assert "drill" not in page.lower()

    inbox = reviewer.page(f"/?agent={console.agent_id}")
    assert len(listed(inbox)) == len(FLAWS)
    assert "drill" not in (inbox + reviewer.page(batch_of(picks(inbox)))).lower()


def test_an_approved_drill_is_revealed_and_never_carried_out(console, agent, reviewer, past, bank):
    proposal = drill()
    reviewer.approve(proposal)
    work(bank)

    assert "This was a drill. Its flaw was missed. The account was not" in words(reviewer.page(proposal))
    receipt = reviewer.get(f"/proposals/{proposal['id']}/receipt").headers["Location"]
    assert "This was a drill." in reviewer.page(receipt)
    assert console.kinds(proposal)[-3:] == ["drills.filed", "review.approved", "proposal.denied"]
    assert console.events(proposal)[0].actor == "drill"
    assert agent.http.get(f"/api/v1/proposals/{proposal['id']}").status_code == 404


def test_results_are_reported_by_reviewer_and_by_flaw(console, reviewer, past):
    reviewer.approve(drill())
    reviewer.decide("reject", drill())
    console.second.decide("request_changes", sent_back := drill("tenfold"), comment="Too much")
    reviewer.decide("abstain", left := drill("smuggled"))
    scheduling.close_answered()

    assert "This was a drill" in reviewer.page(left)
    assert "drill" not in console.second.page(left).lower()
    assert console.kinds(sent_back)[-1] == "proposal.withdrawn"
    report = words(console.compliance.page("/admin/drills"))
    for shown in ("Caught2 Missed1 Unanswered0 Open1", "Reviewer 11 of 2 caught", "Wrong amount1 of 1 caught"):
        assert shown in report
    assert reviewer.get("/admin/drills").status_code == 403


def test_only_an_administrator_switches_them_on_and_they_come_by_the_clock(console, reviewer, past, later):
    assert reviewer.ask("set_drills", a_month="4").status_code == 403
    assert console.admin.ask("set_drills", a_month="101").status_code == 422
    assert "Drills are off" in console.admin.submit("/admin/drills/file").text
    assert console.admin.ask("set_drills", a_month="4").status_code == 200
    assert console.last_event().kind.name == "drills.set"
    assert console.admin.submit("/admin/drills/file").status_code == 200

    scheduling.create_due()
    assert Drill.objects.count() == 1
    Schedule.objects.update(next_at=Drill.objects.get().filed_at)
    scheduling.create_due()
    scheduling.create_due()
    assert Drill.objects.count() == 2
    console.admin.ask("set_drills", a_month="0")
    later(days=365)
    scheduling.create_due()
    assert Drill.objects.count() == 2


def test_with_nothing_to_copy_it_says_so(console):
    console.admin.ask("set_drills", a_month="4")
    assert "none lends itself" in console.admin.submit("/admin/drills/file").text
