import re

import pytest

from approvals.persona import runs
from audit import timeline
from audit.content import Contents
from tests.support.clients import ok, refused, tool_call


def step(agent, run="nightly", key=None, **parts):
    return agent.post("/steps", {"run": run, "model": "small", **parts}, key)


def limit(console, measure, span, value):
    return console.admin.ask("set_stop", agent=console.agent_id, measure=measure, span=span, limit=value)


def test_a_fingerprint_commits_to_every_step_before_it(console, agent):
    for progress in ("Read the ticket", "Chose a version"):
        ok(step(agent, progress=progress, prompt="Be careful.", context={"ticket": 7}), 201)
    proposal = agent.propose(tool_call(run="nightly"))
    ok(step(agent, progress="Waited"), 201)

    contents, told = Contents(), []
    steps = contents.json(agent.document(proposal).json()["claims"], of="test")["steps"]
    digest = steps["last"]
    while digest:
        told.append(contents.json(digest, of="test")["progress"])
        digest = contents.json(digest, of="test")["previous"]
    assert (steps["count"], told) == (2, ["Chose a version", "Read the ticket"])
    assert {event.kind.layer for event in timeline.for_subject(runs.id_of("nightly", actor=console.agent_id), 9)} == {
        "persona"
    }


def test_the_run_page_plays_steps_back_beside_what_was_done(agent, reviewer):
    step(agent, progress="<b>First</b>")
    proposal = agent.propose(tool_call(run="nightly", rationale="It is overdue."))
    reviewer.approve(proposal)
    step(agent, progress="Last")

    page = reviewer.page(re.search(r"/runs/[\w-]+", reviewer.page(proposal))[0])
    places = [
        page.index(words) for words in ("&lt;b&gt;First", " proposed ", "It is overdue.", "signed to approve", "Last")
    ]
    assert places == sorted(places)


def test_a_replayed_step_counts_once_and_a_run_is_its_agents_own(console, agent):
    assert ok(step(agent, key="1", cost=0.1), 201) == ok(step(agent, key="1", cost=0.1))
    refused(step(agent, key="1", cost=0.2), 422, "key_reused")
    assert ok(console.add_agent().http.get("/api/v1/run?name=nightly"))["steps"] == 0


@pytest.mark.parametrize("cost", [-1, "1,5", "free", True, 1e12])
def test_a_bad_cost_names_its_field(agent, cost):
    assert refused(step(agent, cost=cost), 422, "invalid")["field"] == "cost"


@pytest.mark.parametrize(("span", "new_run"), [("run", 201), ("day", 409)])
@pytest.mark.parametrize(("measure", "value"), [("steps", "2"), ("cost", "0.5")])
def test_steps_and_cost_are_limited(console, agent, measure, value, span, new_run):
    limit(console, measure, span, value)
    assert ok(step(agent, cost="0.25"), 201)["remaining"][measure] in (1, "0.25")
    assert ok(step(agent, cost="0.25"), 201)["next"] == "stop"

    refused(step(agent, cost=0), 409, "stopped")
    agent.propose(tool_call(run="nightly"))
    assert agent.send(tool_call(run="stepless")).status_code == new_run
    assert step(agent, run="another", cost=0).status_code == new_run


def test_a_run_past_its_cost_proposes_nothing_and_silence_evades_nothing(console, agent):
    limit(console, "cost", "run", "1")
    assert refused(step(agent), 422, "invalid")["field"] == "cost"
    assert refused(agent.send(tool_call()), 422, "invalid")["field"] == "run"
    ok(step(agent, cost="1.0000001"), 201)
    refused(agent.send(tool_call(run="nightly")), 409, "stopped")


@pytest.mark.parametrize(("span", "new_run"), [("run", 201), ("day", 409)])
def test_proposals_are_limited(console, agent, span, new_run):
    limit(console, "proposals", span, "2")
    agent.revise(agent.propose(tool_call(run="nightly")), tool_call(run="nightly"))
    refused(agent.send(tool_call(run="nightly")), 409, "stopped")
    assert agent.send(tool_call(run="another")).status_code == new_run


@pytest.mark.parametrize(("span", "new_run"), [("run", 201), ("day", 409)])
def test_time_is_limited(console, agent, later, span, new_run):
    limit(console, "seconds", span, "100")
    for run, seconds in (("nightly", 0), ("nightly", 60), ("another", 0)):
        later(seconds=seconds)
        ok(step(agent, run), 201)
    later(seconds=45)
    refused(agent.send(tool_call(run="nightly")), 409, "stopped")
    assert step(agent, "another").status_code == new_run


@pytest.mark.parametrize(("pause", "statuses"), [(60, [201, 201, 409]), (300, [201, 201, 201])])
def test_a_new_run_for_each_step_takes_time_but_a_rest_does_not(console, agent, later, pause, statuses):
    limit(console, "seconds", "day", "100")
    for number, status in enumerate(statuses):
        later(seconds=pause)
        assert step(agent, f"run {number}").status_code == status


def test_a_runs_cost_cannot_outgrow_its_column(console, agent):
    step(agent)
    run = runs.find("nightly", actor=console.agent_id)
    run.cost = 2**63 - 1
    run.save()
    assert refused(step(agent, cost=1), 422, "invalid")["field"] == "cost"


def test_raising_or_removing_a_limit_takes_a_second_administrator(console, agent):
    assert "HX-Refresh" in limit(console, "steps", "run", "0").headers
    for value in ("5", ""):
        before = agent.http.get("/api/v1/run?name=a").json()["remaining"]["steps"]
        response = limit(console, "steps", "run", value)
        assert agent.http.get("/api/v1/run?name=a").json()["remaining"]["steps"] == before
        console.countersign(response)
        assert agent.http.get("/api/v1/run?name=a").json()["remaining"]["steps"] == (int(value) if value else None)
