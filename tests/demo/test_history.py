"""The demo's past is made of real signatures and payments, and leaves the present as it would be without it."""

import re

from tests.support.clients import transfer
from tests.support.demo import Demo
from tests.views.reading import listed, words


def test_the_story(tmp_path):
    with Demo(tmp_path / "demo") as demo:
        reviewer, officer = demo.person(), demo.person("compliance")
        inbox, closed = words(reviewer.page("/")), reviewer.page("/?show=closed")
        for waiting in ("€842.40", "is registered with a different account", "Needs you and 1 reviewer", "deploy("):
            assert waiting in inbox

        ledger = {payment["key"]: payment["status"] for payment in demo.payments()}
        statuses = {id: demo.agent.status({"id": id}) for id in listed(closed) + listed(reviewer.page("/?show=open"))}
        [unknown] = (id for id, status in statuses.items() if status == "indeterminate")
        transfers = listed(reviewer.page("/?show=closed&action=payment.transfer"))
        settled = {id: statuses[id] for id in transfers if statuses[id] in ("succeeded", "failed")}
        assert ledger == settled | {unknown: "succeeded"}
        assert {"rejected", "expired", "failed"} < set(statuses.values())

        asked = reviewer.ask("settle", proposal=unknown, outcome="succeeded", evidence="It is on the statement.")
        settling = words(reviewer.page(asked.headers["HX-Redirect"]))
        assert "The console records this as the outcome" in settling
        assert "its own set-up" not in settling

        [large] = listed(reviewer.page("/?show=closed&q=14300"))
        (tmp_path / "bundle").write_bytes(demo.agent.http.get(f"/api/v1/proposals/{large}/evidence").content)
        verified = demo.run("verify", str(tmp_path / "bundle"), "--key", demo.entrance["verifier_key"])
        assert verified.returncode == 0, verified.stdout + verified.stderr
        timeline = words(officer.page("/timeline"))
        assert len(re.findall("revoked a passkey of Former reviewer", timeline)) == 2
        assert "Alarm" not in timeline
        assert "Needs 1 reviewer" in words(reviewer.page(demo.agent.propose(transfer("9999.99"))))
