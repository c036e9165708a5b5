from datetime import timedelta

import pytest
from django.core.management import call_command
from django.utils import timezone

from approvals import verifier
from approvals.identity import time_zone
from approvals.policy import clock
from approvals.policy.rules import Policy
from approvals.policy.yaml_file import ConfigError
from audit import bundle, keys
from tests.support.clients import tool_call

POLICY = """
actions:
  tool.call: {mode: gate}
allow:
  - {name: reads, title: Reads, action: tool.call, when: 'WHEN', times_24h: 2, any_model: true, sample: 0%,
     owner: Head of platform, justification: Harmless., review_by: 2099-01-01}
"""
ANYTHING = POLICY.replace("WHEN", "true")


@pytest.mark.parametrize(("any_model", "status"), [("true", "authorized"), ("false", "proposal")])
def test_an_allowance_can_hold_for_any_model_or_none(console, agent, any_model, status):
    console.adopt(ANYTHING.replace("any_model: true", f"any_model: {any_model}"))
    proposals = [agent.propose(tool_call()), agent.propose(tool_call(profile={"model": "unheard-of"}))]
    assert [each["status"] for each in proposals] == [status, status]
    call_command("replay", proposals[0]["id"])


def test_an_overdue_register_entry_suspends_it_all_the_same(console, agent, later):
    console.adopt(ANYTHING)
    entry = {"evaluated_for": "Reads", "autonomy": "Tried", "never": "Write", "review_by": str(timezone.now().date())}
    console.countersign(console.admin.ask("set_register_entry", agent=console.agent_id, **entry))
    assert agent.propose(tool_call())["status"] == "authorized"
    later(days=2)
    assert agent.propose(tool_call())["status"] == "proposal"


def test_no_draw_is_a_sample_of_nothing_and_a_used_up_allowance_is_no_warning(console, agent, reviewer, monkeypatch):
    console.adopt(ANYTHING)
    monkeypatch.setattr("approvals.policy.facts.secrets.randbelow", lambda _: -1)
    proposals = [agent.propose(tool_call()) for _ in range(3)]
    assert [each["status"] for each in proposals] == ["authorized", "authorized", "proposal"]
    [finding] = [each for each in reviewer.http.get(proposals[2]["review_url"]).text.split("<li") if "used up" in each]
    assert "note" in finding.partition(">")[0]


def test_the_clock_is_the_companys_is_recorded_and_is_read_again_at_the_claim(console, agent, later):
    console.countersign(console.admin.ask("set_time_zone", time_zone="Pacific/Kiritimati"))
    now = timezone.now().astimezone(time_zone.current())
    later(seconds=(now.replace(hour=9, minute=0) + timedelta(days=1) - now).total_seconds())
    day = now.date() + timedelta(days=1)
    when = f'clock.date == "{day}" && clock.weekday == "{clock.WEEKDAYS[day.weekday()]}" && clock.time < "09:10"'
    console.admin.sign_in()
    console.adopt(POLICY.replace("WHEN", when))
    in_time = agent.propose(tool_call())
    assert in_time["status"] == "authorized"

    later(minutes=11)
    assert agent.propose(tool_call())["status"] == "proposal"
    assert agent.act(in_time, "claim").status_code == 409
    call_command("replay", in_time["id"])
    verifier.verify_bundle(bundle.build(in_time["id"]), keys.log_signer().verifier_key)


@pytest.mark.parametrize(
    ("when", "error"),
    [
        ('clock.time < "9:00"', 'like "09:30"'),
        ('"5pm" > clock.time', 'like "09:30"'),
        ('clock.date == "24.12.2027"', 'like "2027-01-09"'),
        ('clock.weekday in ["Saturday"]', "never Saturday"),
        ('clock.weekday < "saturday"', "List them"),
    ],
)
def test_a_time_that_would_compare_wrongly_is_refused(when, error):
    with pytest.raises(ConfigError) as refusal:
        Policy(POLICY.replace("WHEN", when))
    assert error in " ".join(refusal.value.messages)
