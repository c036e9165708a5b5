import re


def test_an_invitation_is_mailed_and_a_failure_is_said(console, reviewer, mailbox):
    address = f"/admin/people/{reviewer.id}/invitation"
    answer = console.admin.submit(address).text
    assert "This link was emailed" in answer
    assert re.search(r"http://\S+/invitations/[\w-]+", answer)[0] in mailbox.take()["reviewer1"]

    mailbox.refuses.add("reviewer1@example.org")
    answer = console.admin.submit(address).text
    assert "was not emailed" in answer
    assert "/invitations/" in answer
