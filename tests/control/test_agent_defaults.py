from datetime import timedelta

from django.utils import timezone

from approvals.identity import agents
from approvals.identity.models import Agent, Token
from tests.control.test_changes import the_agent
from tests.support.clients import ok, refused


def caps(**which):
    return Agent.objects.values_list("most_a_minute", "most_open", "upload_mb_a_day").get(**which)


def test_a_new_agent_has_caps_and_its_token_expires_though_the_forms_were_left_empty(console):
    console.countersign(console.admin.ask("set_agent", name="new", owner=console.admin.id, most_open=""))
    assert caps(name="new") == (1000, 5000, 2000)
    id = Agent.objects.get(name="new").id
    console.countersign(console.admin.submit("/admin/tokens", agent=id, lasts_days=""))
    token = Token.objects.get(agent=id)
    assert round((token.expires_at - token.added_at) / timedelta(days=1)) == 90
    assert 'value="2000"' in console.admin.get("/admin/agents").text
    assert 'value="2000"' in console.admin.get(f"/admin/agents/{id}").text


def test_an_existing_agent_gains_no_cap_by_being_changed(console):
    console.admin.ask("set_agent", **the_agent(console, actions=["tool.call"]))
    assert Agent.objects.get().actions == ["tool.call"]
    assert caps() == (None, None, None)


def test_a_quota_holds_at_once_for_24_hours_and_takes_two_to_lift(console, agent, later):
    console.admin.ask("set_agent", **the_agent(console, upload_mb_a_day="1"))
    lifting = console.admin.ask("set_agent", **the_agent(console))
    assert "/proposals/" in lifting.headers["HX-Redirect"]
    assert "agent.upload_quota_set" in console.kinds()

    refused(agent.upload(b"x" * (2**20 + 1)), 413, "too_large")
    ok(agent.upload(b"x" * 2**20), 201)
    later(hours=23)
    refused(response := agent.upload(b"x"), 429, "upload_quota")
    assert 3500 < int(response.headers["Retry-After"]) <= 3601
    later(hours=1)
    ok(agent.upload(b"x"), 201)


def test_administrators_see_a_reminder_until_the_token_is_replaced(console, later):
    console.change(agents.shorten_token, Token.objects.get().id, timezone.now() + timedelta(hours=1))
    assert "expires soon" not in ok_text(console.admin.get("/"))
    for _ in range(3):  # in steps, so that neither session ends for being idle
        console.admin.get("/"), console.reviewer.get("/")
        later(minutes=15)
    assert "A token expires soon" in console.admin.get("/").text
    assert "expires soon" not in ok_text(console.reviewer.get("/"))
    console.change(agents.issue_token, console.agent_id, agents.token_digest(agents.new_token()))
    assert "expires soon" not in ok_text(console.admin.get("/"))


def ok_text(response):
    assert response.status_code == 200
    return response.text
