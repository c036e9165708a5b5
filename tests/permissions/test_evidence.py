"""A covered proposal's bundle holds its permission. Each forgery is signed again with the log's key."""

import pytest

from approvals import verifier
from approvals.permissions import coverage
from approvals.persona import profiles
from audit import export
from audit.proof.content_reader import VerificationError
from tests.audit.evidence import Forgery, agents_copy, findings, key, proven
from tests.permissions.support import PAYMENTS_POLICY, TO_SUPPLIES, grant, write
from tests.support.clients import ok, tool_call, transfer

USED, CLAIMED = "permission.used", "execution.claimed"


def test_the_bundle_holds_the_permission_with_its_signatures(agent, reviewer):
    permission = grant(agent, reviewer)
    other, call = agent.propose(write()), agent.propose(write())
    ok(agent.act(call, "claim"))
    own = agents_copy(agent, call)
    assert other["id"] not in str(own)
    for report in (proven(call), findings(own)):
        assert f"It rests on the standing permission {permission['id']}" in report
        assert f"{reviewer.id}" in report
        assert '"under": "/srv/app"' in report


def test_forgeries_of_the_log(agent, reviewer):
    permission = grant(agent, reviewer)
    ok(agent.act(call := agent.propose(write()), "claim"))

    def too_late(f):
        f.find(CLAIMED)["time"] = "2099-01-01T00:00:00.000Z"

    def unsigned(f):
        f.leave_out(f.body("review.approved")["signature"], "withheld")

    assert findings(Forgery(call).signed())
    for forge, words in [
        (lambda f: f.insert(CLAIMED, "permission.revoked", permission["id"]), "had been revoked"),
        (lambda f: f.insert(CLAIMED, "console.restored", "console", lost_from=0, lost_to=0), "ended by a restore"),
        (lambda f: f.insert(CLAIMED, "role.revoked", reviewer.id, role="reviewer"), "could not have approved"),
        (lambda f: f.remove("execution.succeeded"), "not been signed and put in force"),
        (lambda f: f.remove(USED), "quorum was not met"),
        (too_late, "had run out"),
        (unsigned, "signature was left out"),
    ]:
        forge(forgery := Forgery(call))
        with pytest.raises(VerificationError, match=words):
            findings(forgery.signed())


@pytest.fixture
def careless(monkeypatch):
    """A console that covers whatever it is sent."""
    monkeypatch.setattr(coverage, "_why_not_covered", lambda *_: "")
    monkeypatch.setattr(coverage, "_has_room", lambda *_: True)


@pytest.mark.usefixtures("careless")
def test_the_verifier_checks_the_match_itself(console, agent, reviewer, monkeypatch):
    rule = (
        "{name: r, title: R, actions: [tool.call], check: parameters.arguments.path != '/srv/app/x', otherwise: warn}"
    )
    console.add_rules(f"  - {rule}\n")
    grant(agent, reviewer)
    for body, words in [
        (write("/srv/app/../../etc/passwd"), "does not cover the parameter /arguments/path"),
        (tool_call({"path": "/srv/app/a", "mode": 1}, "write_file"), "does not cover the parameter /arguments/mode"),
        (transfer(), "admits no permission"),
        (write("/srv/app/x"), "checks was not satisfied"),
    ]:
        with pytest.raises(VerificationError, match=words):
            findings(Forgery(agent.propose(body)).bundle)
    with monkeypatch.context() as patch:
        patch.setattr(profiles, "last_approved", lambda _: {})  # or the warning of a changed profile would tell
        other = agent.propose(write(profile={"model": "other"}))
    with pytest.raises(VerificationError, match="another model"):
        findings(Forgery(other).bundle)


@pytest.mark.usefixtures("careless")
@pytest.mark.parametrize(("terms", "body"), [({"times": 2}, write), (TO_SUPPLIES, lambda: transfer("100"))])
def test_an_export_shows_that_none_was_overdrawn(console, agent, reviewer, terms, body):
    console.adopt(PAYMENTS_POLICY)
    grant(agent, reviewer, **terms)
    for _ in range(2):
        agent.propose(body())
    verifier.verify_export(export.lines(), key())
    agent.propose(body())
    with pytest.raises(VerificationError, match="used up"):
        verifier.verify_export(export.lines(), key())
