"""What a message says, how soon it goes, and where its link leads."""

import re
from datetime import timedelta
from urllib.parse import parse_qs, urlsplit

import pytest
from django.utils import timezone

from approvals.notifications import config, sending, tasks
from audit import checkpoints, tree
from tests.support.clients import Person, ok, tool_call, transfer
from tests.support.console import client


def notify_now():
    """One round of the worker, with no time to gather."""
    while tree.has_pending():
        checkpoints.advance()
    tasks.enqueue_notices.run()
    for transport in sending.due_transports():
        tasks.send_notices.run(transport)


@pytest.mark.parametrize(
    ("details", "subject", "line"),
    [
        ("false", "", "A payment."),
        ("amounts", " (€30.50 + $7.00)", "A payment of €10.50."),
        ("true", " (€30.50 + $7.00)", "€10.50 to Example Supplies GmbH."),
    ],
)
def test_a_message_says_as_much_as_the_operator_allows(agent, mailbox, notify, details, subject, line):
    config.path().write_text(mailbox.settings.replace("}", f", details: {details}}}"))
    for body in (transfer("20.00"), transfer("7.00", currency="USD"), transfer("10.50", expires_in=86400)):
        agent.propose(body)
    notify()
    assert mailbox.messages[0]["Subject"] == f"Countersign: 3 proposals wait for review{subject}"
    body = mailbox.take()["reviewer1"]
    assert body.splitlines()[1].startswith(f"{line} Expires ")
    assert ("Supplies" in body) == (details == "true")


@pytest.mark.parametrize("urgent", [transfer(expires_in=600), tool_call()])
def test_urgent_news_neither_gathers_nor_waits_for_the_pause(agent, mailbox, notify, later, urgent):
    agent.propose()
    notify()
    mailbox.take()
    later(seconds=16)
    agent.propose()
    notify_now()
    assert not mailbox.take()
    proposal = agent.propose(urgent)
    notify_now()
    assert proposal["review_url"] in mailbox.take()["reviewer1"]

    agent.propose(tool_call({"another": True}))
    notify_now()
    assert not mailbox.take()  # a flood is still a few messages a minute


def test_an_absence_that_begins_escalates_what_already_waits(console, agent, mailbox, notify):
    agent.propose(transfer("20000.00"))
    notify()
    mailbox.take()
    today = timezone.now().date()
    dates = {"first_day": str(today), "last_day": str(today + timedelta(days=3))}
    console.reviewer.submit("/notifications/away", **dates)
    notify(minutes=5)
    assert not mailbox.take()  # two are left, and this is no reason for a reminder
    console.second.submit("/notifications/away", **dates)
    notify(minutes=5)
    bodies = mailbox.take()
    assert bodies.keys() == {"reviewer3", "administrator1", "administrator2"}
    assert "may expire undecided" in bodies["administrator2"]


def test_the_link_leads_through_signing_in_to_the_proposal(agent, reviewer, mailbox, notify):
    proposal, person = agent.propose(), Person(client(), reviewer.passkey)
    notify()
    [link] = re.findall(r"http\S+", mailbox.take()["reviewer1"])
    [onward] = re.findall(r'data-next="(.+?)"', person.page(person.get(link).headers["Location"]))
    ok(person.sign_in())
    assert proposal["fingerprint"] in person.page(onward)


def test_a_part_of_a_page_leads_back_to_the_whole_page(agent):
    page = agent.propose()["review_url"]
    answer = client().get(f"{page}/attachments", headers={"HX-Request": "true", "HX-Current-URL": page})
    assert parse_qs(urlsplit(answer.headers["HX-Redirect"]).query) == {"next": [urlsplit(page).path]}
