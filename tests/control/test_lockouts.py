"""A lost passkey stops signing, and nobody locks people out unawares."""

from approvals.control import apply_changes
from tests.audit.evidence import proven
from tests.control.test_enrolment import invited
from tests.support.clients import refused, transfer


def test_confirming_a_replacement_revokes_the_lost_passkey_and_voids_its_approvals(console, agent, reviewer):
    large = agent.propose(transfer("20000"))
    reviewer.approve(large)
    replacement, confirmation = invited(console.admin, reviewer.id)
    assert "will be revoked" in console.other_admin.page(confirmation)
    console.other_admin.approve(confirmation)
    apply_changes.apply_authorized()

    refused(reviewer.begin("approve", agent.propose()), 401, "signed_out")
    console.second.approve(large)
    assert agent.status(large) == "proposal"
    replacement.approve(large)
    assert agent.status(large) == "authorized"
    assert "the passkey was revoked" in proven(large)


def test_an_invitation_can_revoke_the_lost_passkey_at_once(console, agent, reviewer):
    assert 'name="revoke_now" checked' in console.admin.page(f"/admin/people/{reviewer.id}")
    assert "/invitations/" in console.admin.submit(f"/admin/people/{reviewer.id}/invitation", revoke_now="on").text
    refused(reviewer.begin("approve", agent.propose()), 401, "signed_out")
    assert console.admin.submit(f"/admin/people/{console.admin.id}/invitation", revoke_now="on").status_code == 409


def test_pages_warn_before_a_lockout(console, reviewer):
    assert "This is your only passkey" in reviewer.page("/passkeys")
    assert "You are removing yourself" in console.admin.page(f"/admin/people/{console.admin.id}")
    other = f"/admin/people/{console.other_admin.id}"
    assert "the only other administrator" in console.admin.page(other)
    assert "other administrator" not in console.admin.page(f"/admin/people/{reviewer.id}")
    console.add_person("administrator")
    assert "the only other administrator" not in console.admin.page(other)
