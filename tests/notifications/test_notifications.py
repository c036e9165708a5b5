import re
from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from approvals.notifications import config
from tests.support.clients import STRANGER, ok, transfer
from tests.support.console import work
from tests.support.demo import eventually
from tests.views.reading import words

REVIEWERS = {"reviewer1", "reviewer2", "reviewer3"}


def test_200_proposals_are_one_message_each_with_no_payment_details(agent, mailbox, notify):
    for _ in range(200):
        agent.propose(transfer("12.34"))
    assert not mailbox.messages
    notify()

    bodies = mailbox.take()
    assert bodies.keys() == REVIEWERS
    assert "200 proposals wait for review" in bodies["reviewer1"]
    assert not re.search(r"12\.34|Supplies|DE89|Invoice", bodies["reviewer1"])


def test_a_replayed_submission_is_told_once_and_its_link_decides_nothing(agent, reviewer, mailbox, notify):
    body = transfer()
    proposal = ok(agent.send(body, "step-1"), 201)
    notify()
    [link] = re.findall(r"http\S+", mailbox.take()["reviewer1"])
    for _ in range(10):
        ok(agent.send(body, "step-1"))
    notify(minutes=10)

    assert not mailbox.take()
    assert (link, reviewer.get(link).status_code, agent.status(proposal)) == (proposal["review_url"], 200, "proposal")


def test_what_comes_soon_after_a_message_waits_and_what_was_decided_meanwhile_is_dropped(agent, mailbox, notify):
    agent.propose()
    notify()
    mailbox.take()
    gone, kept = agent.propose(), agent.propose()
    notify()
    assert not mailbox.take()
    agent.act(gone, "withdraw")
    notify(minutes=5)
    assert re.findall(r"http\S+", mailbox.take()["reviewer1"]) == [kept["review_url"]]


def test_reminder_then_escalation_before_expiry(agent, reviewer, mailbox, notify):
    reviewer.approve(agent.propose(transfer("20000.00", expires_in=30 * 3600)))
    notify()
    assert mailbox.take().keys() == {"reviewer2", "reviewer3"}
    notify(hours=24)
    assert "1 proposal is still waiting" in mailbox.take()["reviewer2"]
    notify(hours=3)
    assert not mailbox.take()
    notify(hours=1)
    bodies = mailbox.take()
    assert bodies.keys() == {"reviewer2", "reviewer3", "administrator1", "administrator2"}
    assert "may expire undecided" in bodies["administrator2"]


def test_the_others_hear_of_an_abstention_and_signers_of_the_outcome(console, agent, reviewer, bank, mailbox, notify):
    proposal = agent.propose()
    notify()
    mailbox.take()
    reviewer.decide("abstain", proposal)
    notify(minutes=5)
    bodies = mailbox.take()
    assert bodies.keys() == {"reviewer2", "reviewer3"}
    assert "A reviewer abstained" in bodies["reviewer2"]

    console.second.approve(proposal)
    work(bank)
    notify(minutes=5)
    bodies = mailbox.take()
    assert bodies.keys() == {"reviewer2", "administrator1"}  # who owns the agent
    assert "1 proposal was carried out" in bodies["reviewer2"]


def test_messages_wait_for_someone_who_is_away_and_too_few_present_is_escalated(console, agent, mailbox, notify):
    today = timezone.now().date()
    dates = {"first_day": str(today), "last_day": str(today + timedelta(days=1))}
    for person in (console.reviewer, console.second):
        assert person.submit("/notifications/away", **dates).status_code == 200
    proposal = agent.propose(transfer("20000.00"))
    notify()
    assert mailbox.take().keys() == {"reviewer3", "administrator1", "administrator2"}
    assert "Reviewer 1 (away until" in words(console.third.page(proposal))

    console.second.submit("/notifications/back")
    notify()
    assert mailbox.take().keys() == {"reviewer2"}
    notify(days=2)
    assert "1 proposal waits for review" in mailbox.take()["reviewer1"]


@pytest.mark.parametrize("last_day", ["2001-01-01", "tomorrow", "", "02/03/2099", "\x00"])
def test_bad_away_dates_are_refused(reviewer, last_day):
    assert reviewer.submit("/notifications/away", first_day="2000-01-01", last_day=last_day).status_code == 422


def test_a_hanging_channel_and_a_refused_address_delay_nothing_else(console, agent, mailbox, chat, notify):
    channels = f"a-stuck: {{url: 'json://{chat.address}/hangs'}}, phone: {{url: 'ntfy://{chat.address}/topic'}}"
    config.path().write_text(f"{mailbox.settings}channels: {{{channels}}}")
    mailbox.refuses = {"reviewer1@example.org"}
    proposal = agent.propose()
    stuck, *others = notify(wait=False)
    eventually(lambda: not any(sender.is_alive() for sender in others))

    assert stuck.is_alive()
    assert proposal["review_url"] in chat.posts[0][1]["message"]
    assert mailbox.take().keys() == {"reviewer2", "reviewer3"}
    chat.released.set()
    stuck.join()
    page = console.admin.page("/notifications")
    assert (page.count("Failing"), chat.address in page) == (2, False)
    assert "Failing" not in console.reviewer.page("/notifications")

    mailbox.refuses = set()
    notify(minutes=1)
    assert mailbox.take().keys() == {"reviewer1"}


def test_a_channel_hears_only_what_it_asks_for_and_details_stay_text(agent, chat, notify):
    url = f"json://{chat.address}"
    config.path().write_text(
        f"channels:\n  all: {{url: '{url}/all', details: true}}\n"
        f"  legal: {{url: '{url}/legal', roles: ['reviewer:legal']}}\n  ends: {{url: '{url}/ends', tell: [outcome]}}"
    )
    agent.propose(transfer("5.00", payee=STRANGER | {"name": "<!channel> @all [a](https://example.net)"}))
    notify()
    [(path, post)] = chat.posts
    assert (path, "€5.00 to" in post["message"]) == ("/all", True)
    assert not re.search(r"[<@\[]|https://|example\.net", post["message"])


def test_the_operator_can_try_the_file_and_mistakes_have_their_line(console, mailbox, chat):
    config.path().write_text(f"{mailbox.settings}channels: {{team: {{url: 'json://{chat.address}/team'}}}}")
    call_command("check_notifications", "--send", "--to=operator@example.org")
    assert (len(chat.posts), list(mailbox.take())) == (1, ["operator"])

    config.path().write_text("channels: {team: {url: 'nosuch://x'}}")
    with pytest.raises(CommandError, match="team: apprise knows no service"):
        call_command("check_notifications")
    config.path().write_text("\nremind_every: daily")
    assert "line 2, remind_every" in words(console.admin.page("/notifications"))
