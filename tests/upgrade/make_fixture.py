"""Has the release at commit bcb45f9 make the console in ./bcb45f9, through its own commands and HTTP.

In a checkout of that commit, after bin/setup:

    PYTHONPATH=. .venv/bin/python PATH/TO/make_fixture.py

The keys and tokens that it writes belong to this throw-away console alone.
"""

import io
import json
import re
import shutil
import sqlite3
import subprocess
import tarfile
import tempfile
import time
from contextlib import closing
from datetime import datetime
from pathlib import Path

import psycopg
from approvals.site.postgres import PrivatePostgres
from PIL import Image

from tests.support.clients import Agent, ok, tool_call, transfer
from tests.support.demo import Demo, eventually
from tests.support.target import Target

HERE = Path(__file__).resolve().parent
OUTPUT = HERE / "bcb45f9"
MADE_AT = "2026-06-10T23:50:00+00:00"  # just before the day on which the scheduled transfer is due
CLOCK = {
    "PYTHONPATH": str(HERE / "clock"),
    "TEST_CLOCK_OFFSET": str(datetime.fromisoformat(MADE_AT).timestamp() - time.time()),
}
ACCOUNT = "DE02120300000000202051"
POLICY = """
actions:
  payment.transfer: {%s, account: DE02120300000000202051}
  tool.call: {mode: gate}
  shop.refund:
    mode: gate
    summary: Refund order {order}
    schema:
      type: object
      required: [order, amount, currency]
      properties: {order: {type: string}, amount: {type: string}, currency: {type: string}}
  shop.close:
    mode: gate
    summary: Close ticket {ticket}
    schema: {type: object, required: [ticket], properties: {ticket: {type: string}}}
rules:
  - name: large
    title: Under EUR 10,000 to this payee in 24 hours
    actions: [payment.transfer]
    check: payee.total_24h < limit
    limit: {EUR: 10000, USD: 10000}
    otherwise: escalate
    require: {any: 2}
  - name: two-for-databases
    title: Two people for the database
    actions: [tool.call]
    when: parameters.tool == "migrate"
    require: {any: 2}
"""
FREIGHT = {"name": "Example Shipping B.V.", "iban": "NL91ABNA0417164300"}
ERASED_PAYEE = {"name": "Zebulon Quixote", "iban": "GB82WEST12345698765432"}


class Maker:
    def __init__(self, demo):
        self.demo, self.agent = demo, demo.agent
        self.people = {handle: demo.person(handle) for handle in demo.entrance["invitations"]}
        self.reviewer, self.admin = self.people["reviewer-1"], self.people["admin-1"]
        self.proposals, self.evidence = {}, {}

    def sql(self, statement):
        with psycopg.connect(PrivatePostgres(self.demo.directory / "postgres").url) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else []

    def run(self, *command):
        done = self.demo.run(*command)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def propose(self, name, body, *, approve=False, until=None):
        """The name is also the idempotency key."""
        proposal = ok(self.agent.send(body, name), 201)
        self.proposals[name] = {"id": proposal["id"], "body": body}
        if approve:
            self.reviewer.approve(proposal)
        if until:
            eventually(lambda: self.agent.status(proposal) == until)
        return proposal

    def countersign(self, response):
        """Has the second administrator sign what a form proposed, and waits until it is applied."""
        assert response.status_code == 200, response.text
        id = re.search(r"/proposals/(\w+)", response.headers.get("HX-Redirect") or response.text)[1]
        where = f"FROM proposals_proposal WHERE id = '{id}'"
        [(fingerprint, assessment)] = self.sql(f"SELECT fingerprint, assessment {where}")
        self.people["admin-2"].approve({"id": id, "fingerprint": fingerprint, "assessment": assessment})
        eventually(lambda: self.sql(f"SELECT status {where}") == [("succeeded",)])

    def keep_evidence(self, *names):
        key = self.demo.entrance["verifier_key"]
        for name in names:
            id = self.proposals[name]["id"]
            copies = {
                "full": self.people["compliance"].get(f"/proposals/{id}/evidence"),
                "agent": self.agent.http.get(f"/api/v1/proposals/{id}/evidence"),
            }
            for copy, response in copies.items():
                self.evidence[f"{name}-{copy}.json"] = key
                (self.demo.directory.parent / "evidence" / f"{name}-{copy}.json").write_bytes(
                    response.raise_for_status().content
                )

    def set_up(self):
        [(agent,)] = self.sql("SELECT id FROM identity_agent")
        sepa = "executor: sepa, account_holder: {name: Example Company GmbH}"
        self.countersign(self.admin.ask("adopt_policy", source=POLICY % sepa))
        actions = ["payment.transfer", "tool.call", "shop.refund", "shop.close"]
        self.countersign(
            self.admin.ask("set_agent", agent=agent, name="payables-agent", owner=self.admin.id, actions=actions)
        )
        budget = self.admin.ask("set_budget", holder=ACCOUNT, currency="USD", period="year", limit="100")
        self.countersign(budget)
        self.countersign(self.admin.ask("set_agent", name="uncapped", owner=self.admin.id, actions=["tool.call"]))
        [(other,)] = self.sql("SELECT id FROM identity_agent WHERE name = 'uncapped'")
        self.countersign(issued := self.admin.submit("/admin/tokens", agent=other))
        prefix = self.agent.token.partition("_")[0]
        self.uncapped_token = re.search(rf"{prefix}_[\w-]{{20,}}", issued.text)[0]
        Agent(self.demo.client(), self.uncapped_token).propose(tool_call())

    def pay_by_sepa(self):
        paid = self.propose("sepa-paid", transfer("10.00"), approve=True)
        self.propose("sepa-sent", transfer("20.00"), approve=True)
        self.sepa_file = self.people["treasurer"].submit("/execution/sepa/gather").raise_for_status().text
        statement = (
            '<Document xmlns="urn:iso:std:iso:20022:tech:xsd:camt.053.001.08"><BkToCstmrStmt><Stmt><Id>1</Id>'
            f'<Acct><Id><IBAN>{ACCOUNT}</IBAN></Id></Acct><Ntry><Amt Ccy="EUR">10.00</Amt><CdtDbtInd>DBIT</CdtDbtInd>'
            "<Sts><Cd>BOOK</Cd></Sts><BookgDt><Dt>2026-06-10</Dt></BookgDt><AcctSvcrRef>R-1</AcctSvcrRef>"
            f"<NtryDtls><TxDtls><Refs><EndToEndId>{paid['id']}</EndToEndId></Refs></TxDtls></NtryDtls></Ntry>"
            "</Stmt></BkToCstmrStmt></Document>"
        )
        self.people["treasurer"].upload("/execution/sepa/reports", statement.encode())
        assert self.agent.status(paid) == "succeeded"
        self.sepa_statement = statement
        self.countersign(self.admin.ask("adopt_policy", source=POLICY % "executor: bank"))

    def pay_with_an_attachment_and_a_run(self):
        Image.new("RGB", (60, 80), "white").save(invoice := io.BytesIO(), "PDF")
        self.attachment = ok(self.agent.upload(invoice.getvalue()), 201)
        self.sql("UPDATE previews_preview SET due_at = '2026-01-01'")  # PostgreSQL's clock is not moved
        eventually(lambda: self.sql("SELECT length FROM previews_preview") == [(1,)])
        ok(self.agent.post("/steps", {"run": "payables", "model": "small", "progress": "Read the invoice"}), 201)
        body = transfer("1250.00", attachments=[self.attachment["id"]], run="payables", rationale="Order 88")
        self.propose("succeeded", body, approve=True, until="succeeded")

    def end_in_other_ways(self):
        self.propose("information", {"status": "information", "text": "The ledger is closed."})
        self.propose("expired", transfer("31.00", expires_in=1), until="expired")
        self.propose("failed", transfer("32.00", reference="[decline]"), approve=True, until="failed")
        self.reviewer.decide("reject", self.propose("rejected", transfer("33.00")), comment="Not ours")
        ok(self.agent.act(self.propose("withdrawn", transfer("34.00")), "withdraw"))
        blocked = {"name": "Example Blocked SA", "iban": "FR1420041010050500013M02606"}
        self.admin.ask("set_payee", standing="blocked", **blocked).raise_for_status()
        self.propose("denied", transfer("35.00", payee=blocked), until="denied")
        refund = {"order": "A-1", "amount": "36.00", "currency": "EUR"}
        body = {"status": "proposal", "action": "shop.refund", "parameters": refund}
        ok(self.agent.act(refunded := self.propose("own-action-done", body, approve=True), "claim"))
        ok(self.agent.act(refunded, "outcome", {"status": "succeeded", "reference": "RF-1"}))

    def erase(self):
        erased = self.propose("erased", transfer("37.00", payee=ERASED_PAYEE), approve=True, until="succeeded")
        self.countersign(self.people["compliance"].ask("erase_proposal", proposal=erased["id"], reason="Request 12"))

    def post_to_a_webhook(self):
        """Its address is barred again afterwards, so that no later run posts to whoever has that port then."""
        allowed = self.demo.directory / "webhooks.yaml"
        allowed.write_text("allow_private: [127.0.0.1]\n")
        with closing(Target()) as target:
            self.webhook = ok(self.agent.post("/webhooks", {"url": target.url}), 201)["id"]
            self.propose("waiting", transfer("41.00"))
            path = f"/api/v1/webhooks/{self.webhook}/deliveries"
            eventually(lambda: "delivered" in self.agent.http.get(path).text)
            allowed.unlink()

    def leave_open(self):
        self.propose("half-signed", transfer("25000.00", payee=FREIGHT), approve=True)
        self.propose("half-signed-call", tool_call(tool="migrate"), approve=True)
        self.reviewer.decide("request_changes", self.propose("changes_requested", transfer("42.00")), comment="Less")
        self.propose("unfunded", transfer("500.00", currency="USD"), approve=True, until="unfunded")
        self.propose("indeterminate", transfer("43.00", reference="[silent]"), approve=True, until="indeterminate")
        scheduled = transfer("44.00")
        scheduled["parameters"]["execute_on"] = "2026-06-11"
        self.propose("scheduled", scheduled, approve=True)
        self.propose("authorized", tool_call({"service": "mail"}), approve=True)
        claimed = self.propose("executing", tool_call({"service": "web"}), approve=True)
        ok(self.agent.act(claimed, "claim", key="claim"))
        self.propose("own-action", {"status": "proposal", "action": "shop.close", "parameters": {"ticket": "T-7"}})
        refund = {"order": "A-2", "amount": "45.00", "currency": "EUR"}
        self.propose("own-payment", {"status": "proposal", "action": "shop.refund", "parameters": refund}, approve=True)

    def rotate(self):
        self.demo.__exit__()
        postgres = PrivatePostgres(self.demo.directory / "postgres")
        postgres.start()
        self.run("rotate", "log-key")
        self.run("rotate", "secret")
        postgres.stop()
        self.demo.start()
        for person in self.people.values():
            ok(person.sign_in())

    def manifest(self):
        return {
            "made_at": MADE_AT,
            "agent_token": self.agent.token,
            "uncapped_token": self.uncapped_token,
            "verifier_key": self.demo.entrance["verifier_key"],
            "people": {
                handle: {
                    "credential_id": person.passkey.id,
                    "private_key": f"{person.passkey.key.private_numbers().private_value:x}",
                    "user_handle": person.passkey.user_handle,
                    "session": person.http.cookies["sessionid"],
                }
                for handle, person in self.people.items()
            },
            "proposals": {name: each | {"reply": self.agent.read(each)} for name, each in self.proposals.items()},
            "payments": self.demo.payments(),
            "attachment": self.attachment,
            "webhook": self.webhook,
            "sepa_file": self.sepa_file,
            "sepa_statement": self.sepa_statement,
            "evidence": self.evidence,
        }


def archive(folder, target):
    def anonymous(member):
        return member.replace(uid=0, gid=0, uname="", gname="", deep=False)

    with tarfile.open(target, "w:gz") as tar:
        for path in sorted(folder.iterdir()):
            tar.add(path, path.name, filter=anonymous)


def main(scratch):
    shutil.rmtree(OUTPUT, ignore_errors=True)
    OUTPUT.mkdir()
    (scratch / "evidence").mkdir()
    folder = scratch / "demo"
    with Demo(folder, "--empty", environment=CLOCK) as demo:
        maker = Maker(demo)
        maker.set_up()
        maker.pay_by_sepa()
        maker.pay_with_an_attachment_and_a_run()
        maker.end_in_other_ways()
        maker.erase()
        maker.keep_evidence("succeeded", "rejected", "own-action-done")
        maker.rotate()
        maker.post_to_a_webhook()
        maker.leave_open()
        maker.keep_evidence("sepa-paid", "erased", "half-signed", "indeterminate")
        maker.run("export_log", str(scratch / "evidence/log.jsonl"))
        maker.evidence["log.jsonl"] = demo.entrance["verifier_key"]
        (OUTPUT / "manifest.json").write_text(json.dumps(maker.manifest(), indent=1) + "\n")
        assert not maker.sql("SELECT * FROM audit_alarm")

    postgres = PrivatePostgres(folder / "postgres")
    postgres.start()
    maker.run("backup", str(OUTPUT / "backup.tar"))
    # PostgreSQL's own folder is 40 MB and fits one major version, so a dump stands in for it.
    subprocess.run(["pg_dump", "--format=custom", f"--file={OUTPUT / 'database.dump'}", postgres.url], check=True)
    postgres.stop()
    shutil.rmtree(folder / "postgres")
    for ledger in folder.glob("*.sqlite*"):
        if not ledger.name.endswith(("-wal", "-shm")):
            with closing(sqlite3.connect(ledger)) as connection:
                connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    settings = folder / "console.env"
    settings.write_text(settings.read_text().replace(str(folder), "FOLDER"))
    archive(folder, OUTPUT / "data-folder.tar.gz")
    archive(scratch / "evidence", OUTPUT / "evidence.tar.gz")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="countersign-") as name:
        main(Path(name))
