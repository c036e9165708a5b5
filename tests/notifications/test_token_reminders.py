from datetime import timedelta

from django.utils import timezone

from approvals.identity import agents
from approvals.identity.models import Token


def test_the_owner_and_administrators_hear_twice_before_a_token_expires(console, mailbox, notify):
    console.add_agent(owner=console.reviewer, expires_at=timezone.now() + timedelta(days=90))
    notify(days=75)
    assert not mailbox.take()
    notify(days=1)
    bodies = mailbox.take()
    assert [name for name in bodies if not name.startswith("admin")] == ["reviewer1"]
    assert len(bodies) == 3
    assert "1 agent token expires soon" in bodies["reviewer1"]
    notify(days=11)
    assert not mailbox.take()
    notify(days=1)
    assert mailbox.take().keys() == bodies.keys()


def test_a_replaced_token_is_no_news(console, mailbox, notify):
    console.change(agents.shorten_token, Token.objects.get().id, timezone.now() + timedelta(days=90))
    console.change(agents.issue_token, console.agent_id, agents.token_digest(agents.new_token()))
    notify(days=89)
    assert not mailbox.take()
