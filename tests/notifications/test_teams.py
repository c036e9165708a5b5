import pytest
from django.utils import timezone

from approvals.identity import people
from approvals.notifications import config, enqueue, recipients
from approvals.notifications.models import Reason
from tests.review.test_notes import write
from tests.review.test_teams import ask_for_stand_in, call, require
from tests.views.test_visibility import RESTRICTED


def test_only_those_who_may_see_a_proposal_are_told(console, agent, reviewer, mailbox, notify):
    console.adopt(RESTRICTED)
    console.change(people.set_roles, reviewer.id, ["reviewer:hr"])
    config.path().write_text(mailbox.settings + "escalate_to: [reviewer]")
    call(console.add_agent(owner=console.second))
    notify()
    assert mailbox.take().keys() == {"reviewer1"}
    notify(days=6, hours=23, minutes=30)
    assert mailbox.take().keys() == {"reviewer1"}


def test_going_away_escalates_what_already_waits_and_a_stand_in_is_told(console, agent, reviewer, mailbox, notify):
    console.change(people.set_roles, reviewer.id, ["reviewer:cfo"])
    require(console, "cfo: 1")
    call(agent)
    notify()
    assert mailbox.take().keys() == {"reviewer1"}
    today = timezone.now().date()
    reviewer.submit("/notifications/away", first_day=today, last_day="2099-01-01")
    notify(minutes=6)
    assert "may expire undecided" in mailbox.take()["administrator1"]

    console.countersign(ask_for_stand_in(reviewer, console.second, 0, 3))
    notify(minutes=6)
    assert "waits for review" in mailbox.take()["reviewer2"]


def test_a_channel_hears_of_a_restricted_action_only_if_it_is_for_one_of_its_groups(console, agent):
    console.adopt(RESTRICTED)
    channels = {"all": "", "hr": ", roles: ['reviewer:hr']", "legal": ", roles: ['reviewer:legal']"}
    lines = [f"  {name}: {{url: 'json://127.0.0.1/'{roles}}}" for name, roles in channels.items()]
    config.path().write_text("\n".join(["channels:", *lines]))
    for proposal, told in ((call(agent), {"channel hr"}), (agent.propose(), {"channel all"})):
        [state] = enqueue.load_states([proposal["id"]]).values()
        assert recipients.for_reason(config.load(), state, Reason.WAITING, timezone.now()) == told


@pytest.mark.parametrize("details", ["false", "amounts", "true"])
def test_the_others_who_can_sign_hear_of_a_note(console, agent, reviewer, mailbox, notify, details):
    config.path().write_text(mailbox.settings.replace("}", f", details: {details}}}"))
    proposal = agent.propose()
    notify()
    others = mailbox.take().keys() - {"reviewer1"}
    assert others

    write(reviewer, proposal, "Zebras,\n@channel: see https://evil.example")
    notify(minutes=6)
    told = mailbox.take()
    assert told.keys() == others
    for body in told.values():
        assert "1 proposal has a new note" in body
        assert ("Reviewer 1: Zebras," in body) == ("Zebras" in body) == (details == "true")
        assert "@channel" not in body
        assert "evil.example" not in body
    notify(minutes=6)
    assert not mailbox.take()

    write(reviewer, proposal, "Never mind")
    agent.act(proposal, "withdraw")
    notify(minutes=6)
    assert not any("new note" in body for body in mailbox.take().values())
