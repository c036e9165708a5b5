import pytest

from approvals import verifier
from approvals.control import apply_changes
from approvals.drills import creation
from approvals.identity.models import Person
from approvals.oversight import holds, indexing, retention
from approvals.proposals.models import Proposal, Total
from audit import bundle, content, export
from audit.models import Alarm
from audit.proof import canonical, kinds
from tests.audit.evidence import agents_copy, findings, key, proven
from tests.execution import sepa_steps as sepa
from tests.oversight.support import found, listed, tables_with, words
from tests.support.clients import ok, refused, transfer
from tests.support.console import intruder, proposed, work
from tests.support.target import DROP

PAYEE = {"name": "Zebulon Quixote", "iban": "GB82WEST12345698765432"}


def erase(console, proposal, texts=()):
    response = console.compliance.ask(
        "erase_proposal", proposal=proposal["review_url"], reason="Request 12", texts=texts
    )
    assert console.countersign(response).status == "succeeded"


def erase_person(console, id):
    assert console.admin.ask("remove_person", person=id).status_code == 200
    texts = [*listed(console, person=id).values()]
    response = console.compliance.ask("erase_person", person=id, reason="Request 13", texts=texts)
    assert console.countersign(response).status == "succeeded"


def ended(agent, body=None):
    ok(agent.act(proposal := agent.propose(body), "withdraw"))
    return proposal


def is_erased(agent, proposal):
    return agent.document(proposal).status_code == 410


@pytest.mark.parametrize("indexed", [True, False])
def test_a_proposal_is_erased_from_every_table_and_its_proofs_hold(console, agent, reviewer, bank, indexed):
    file = ok(agent.upload(b"scanofinvoice", "wombat.txt", "text/plain"), 201)["id"]
    said = {"rationale": "aardvark", "profile": {"model": "pangolin"}, "attachments": [file], "run": "narwhal"}
    first = agent.propose(transfer(payee=PAYEE, reference="okapi-first", **said))
    console.second.decide("request_changes", first, comment="quokka")
    assert reviewer.begin("approve", agent.propose(), first).status_code == 409
    assert agent.send(transfer(payee=PAYEE) | {"Zebulon Quixote": 1}).status_code == 422
    proposal = agent.revise(first, transfer(payee=PAYEE, reference="okapi-second", **said))
    reviewer.decide("approve", proposal, comment="tapir")
    work(bank)
    assert console.compliance.get("/timeline/export/entries.csv", params={"subject": PAYEE["iban"]}).is_success
    if indexed:
        assert found(console.compliance, text="aardvark") == [proposal["id"]]
    secrets = ("zebulon", "quixote", PAYEE["iban"], "okapi", "aardvark", "pangolin", "narwhal", "quokka", "tapir")
    secrets += ("wombat", "scanofinvoice")
    assert {string for _, string in tables_with(*secrets)} == set(secrets)
    spent = list(Total.objects.filter(key__startswith="funds").order_by("key").values())

    erase(console, proposal, texts=[*listed(console, proposal=proposal["id"]).values()])
    indexing.wait_until_complete()

    assert tables_with(*secrets) == set()
    assert list(Total.objects.filter(key__startswith="funds").order_by("key").values()) == spent
    assert "The quorum that the log states (reviewer) was met" in proven(proposal)
    assert "2 documents" in findings(agents_copy(agent, proposal)).partition("Erased, on the record")[2]
    assert (agent.read(proposal)["summary"], agent.status(proposal)) == ("(erased)", "succeeded")
    refused(agent.document(proposal), 410, "erased")
    assert "erased" in reviewer.get(proposal["review_url"]).text
    assert "The evidence is valid" in console.compliance.page(f"/proposals/{proposal['id']}/case")
    assert "Compliance officer had content about (erased)" in words(console.compliance.page("/timeline"))
    assert proposal["id"] in found(console.compliance, fingerprint=proposal["fingerprint"])
    assert reviewer.get("/?show=closed").is_success
    assert console.compliance.get("/timeline/export/proposals.csv").is_success
    assert not Alarm.objects.exists()


@pytest.mark.parametrize("indexed", [True, False])
def test_what_serves_two_proposals_goes_with_the_last(console, agent, reviewer, indexed):
    files = [ok(agent.upload(b"sharedscan", name, "text/plain"), 201)["id"] for name in ("own.txt", "both.txt")]
    one, other = agent.propose(transfer(attachments=files)), agent.propose(transfer(attachments=files[1:]))
    reviewer.decide("reject", one, other, comment="sharedcomment")
    if indexed:
        indexing.wait_until_complete()

    erase(console, one)
    assert {string for _, string in tables_with("own.txt", "both.txt", "sharedscan")} == {"both.txt", "sharedscan"}
    assert "sharedcomment" in reviewer.page(other)
    assert "Erased: nothing" in proven(other)

    erase(console, other)
    assert tables_with("both.txt", "sharedscan", "sharedcomment") == set()
    assert "1 comment" in proven(one)
    assert "1 comment" in proven(other)


def test_the_settlement_of_a_proposal_goes_with_it(console, agent, reviewer, bank, target, later):
    reviewer.approve(proposal := agent.propose(transfer(payee=PAYEE)))
    target.on_order = DROP
    work(bank)
    later(minutes=6)
    settling = proposed(reviewer.ask("settle", proposal=proposal["id"], outcome="failed", evidence="Rang the ocelot."))
    reviewer.approve(settling)
    console.second.approve(settling)
    apply_changes.apply_authorized()
    assert f"/proposals/{settling['id']}/case" in console.compliance.page(f"/proposals/{proposal['id']}/case")
    erase(console, proposal)
    assert tables_with("zebulon", "ocelot") == set()
    assert "The quorum that the log states (reviewer, reviewer) was met" in proven(settling)


def test_the_steps_of_a_run_go_with_its_last_proposal(console, agent):
    ok(agent.post("/steps", {"run": "gazelle", "model": "ibex"}), 201)
    one, other = (ended(agent, transfer(run="gazelle")) for _ in range(2))
    erase(console, one)
    assert ("audit_content", "ibex") in tables_with("ibex")
    erase(console, other)
    assert not {table for table, _ in tables_with("ibex")} & {"audit_content"}
    assert tables_with("gazelle") == set()
    assert console.compliance.get(f"/runs/{Proposal.objects.get(id=one['id']).run}").is_success
    assert proven(other)


def test_attaching_a_piece_of_the_record_does_not_get_it_erased(console, agent):
    kept = agent.propose()
    file = ok(agent.upload(agent.document(kept).content, "copy.json", "application/json"), 201)["id"]
    erase(console, ended(agent, transfer(attachments=[file])))
    assert agent.document(kept).is_success


def test_a_person_is_erased_from_every_table_and_their_signatures_hold(console, agent, bank):
    details = {"name": "Xanthippe Example", "email": "xan@example.org"}
    console.countersign(console.admin.ask("add_person", role="compliance", **details))
    id = Person.objects.get(name=details["name"]).id
    console.countersign(console.admin.ask("grant_role", person=id, role="reviewer"))
    assert console.admin.ask("add_person", role="reviewer", **details).status_code == 409
    console.second.decide("reject", agent.propose(), comment="Xanthippe Example told me.")
    assert console.admin.ask("freeze", reason="Asked by xanthippe example").status_code == 200
    indexing.wait_until_complete()
    assert len(tables_with("xanthippe")) > 4
    erase_person(console, id)
    assert tables_with("xanthippe", "xan@") == set()

    signed, rejected = agent.propose(), agent.propose()
    console.third.decide("abstain", signed, comment="myownwords")
    console.third.decide("reject", rejected, comment="myownreason")
    erase_person(console, console.third.id)
    assert tables_with("Reviewer 3", "myownwords", "myownreason") == set()
    assert f"- {console.third.id} rejected revision 1" in proven(rejected).replace("\n", "\n- ")
    assert "(erased)" in console.reviewer.page(signed)
    assert "Erased person" in console.compliance.page("/timeline")
    assert not Alarm.objects.exists()


def test_erasure_takes_a_second_person_and_something_that_has_ended(console, agent):
    proposal = agent.propose()
    order = {"proposal": proposal["id"], "reason": "Request 12"}
    assert "has not ended" in console.compliance.ask("erase_proposal", **order).text
    ok(agent.act(proposal, "withdraw"))
    assert console.reviewer.ask("erase_proposal", **order).status_code == 403
    own = proposed(console.admin.ask("erase_proposal", **order))
    refused(console.admin.begin("approve", own), 403, "cannot_approve")
    apply_changes.apply_authorized()
    assert not is_erased(agent, proposal)
    assert "still has a role" in console.compliance.ask("erase_person", person=console.third.id, reason="x").text
    assert "leave this" in console.compliance.ask("erase_person", person=console.third.id, reason="Reviewer 3").text


@pytest.mark.parametrize("covers", ["everything", "proposal", "signer", "agent"])
def test_a_hold_stops_an_erasure_that_is_already_signed_until_two_people_lift_it(console, agent, covers):
    console.third.decide("reject", proposal := agent.propose())
    covers = {"proposal": proposal["id"], "signer": console.third.id, "agent": console.agent_id}.get(covers, covers)
    order = proposed(console.compliance.ask("erase_proposal", proposal=proposal["id"], reason="Request 12"))
    console.admin.approve(order)
    assert console.compliance.ask("place_hold", covers=covers, reason="Case 7").status_code == 200
    apply_changes.apply_authorized()
    assert "legal hold" in Proposal.objects.get(id=order["id"]).cause
    parties = {proposal["id"], console.third.id, console.agent_id}
    assert holds.held(parties) == parties
    assert bool(holds.held([console.second.id])) == (covers == "everything")

    lifting = console.compliance.ask("lift_hold", hold=holds.in_force()[0].id, covers=covers, reason="Case closed")
    assert "Case 7" in console.compliance.page("/timeline/records")
    assert not is_erased(agent, proposal)
    console.countersign(lifting)
    erase(console, proposal)
    assert is_erased(agent, proposal)


def test_retention_erases_what_is_old_ended_and_not_held(console, agent, later, monkeypatch):
    monkeypatch.setattr(retention, "_BATCH_SIZE", 2)
    held, *old = (ended(agent) for _ in range(5))
    unended = agent.propose(transfer(expires_in=90 * 86400))
    console.compliance.ask("place_hold", covers=held["id"], reason="Case 7")
    setting = console.countersign(console.compliance.ask("set_retention", days="30"))
    later(days=2)
    young = ended(agent)
    later(days=29)
    heard = []
    content.erasing.connect(hear := lambda proposals, **_: heard.extend(proposals))
    retention.erase_expired()
    retention.erase_expired()
    content.erasing.disconnect(hear)

    assert sorted(heard) == sorted(proposal["id"] for proposal in old)
    assert [is_erased(agent, each) for each in (*old, held, unended, young)] == [True] * 4 + [False] * 3
    assert not bundle.build(setting.id)["erased"]
    assert verifier.verify_export(export.lines(), key()).erased == 4 * 2  # a document and an assessment each


def test_a_hold_that_was_deleted_with_sql_still_stops_retention(console, agent, later):
    proposal = ended(agent)
    console.compliance.ask("place_hold", covers="everything", reason="Case 7")
    console.countersign(console.compliance.ask("set_retention", days="1"))
    with intruder() as cursor:
        cursor.execute("ALTER TABLE oversight_hold DISABLE TRIGGER refuse; DELETE FROM oversight_hold")
    later(days=2)
    retention.erase_expired()
    assert not is_erased(agent, proposal)
    assert Alarm.objects.exists()


def test_a_proposal_that_calls_itself_erased_keeps_the_steps_of_its_run(console):
    note = "{mode: gate, summary: '{words}', schema: {properties: {words: {type: string}}}}"
    console.adopt(f"actions: {{test.note: {note}}}")
    agent = console.add_agent(actions=["test.note"])
    said = {"status": "proposal", "action": "test.note", "run": "gazelle"}
    ok(agent.post("/steps", {"run": "gazelle", "model": "ibex"}), 201)
    assert agent.propose(said | {"parameters": {"words": content.ERASED}})["summary"] == content.ERASED
    erase(console, ended(agent, said | {"parameters": {"words": "other"}}))
    assert {("audit_content", "ibex"), ("persona_run", "gazelle")} <= tables_with("ibex", "gazelle")


@pytest.mark.parametrize("answered", [True, False])
def test_a_drill_goes_with_the_proposal_that_it_was_made_from(console, agent, reviewer, bank, answered):
    file = ok(agent.upload(b"scanofinvoice", "wombat.txt", "text/plain"), 201)["id"]
    reviewer.approve(proposal := agent.propose(transfer(payee=PAYEE, rationale="aardvark", attachments=[file])))
    work(bank)
    drill = creation.create_drill(actor=kinds.CONSOLE)
    if answered:
        shown = {"id": drill.id, "fingerprint": drill.fingerprint, "assessment": drill.assessment}
        reviewer.decide("reject", shown, comment="quokka")
        indexing.wait_until_complete()
    erase(console, proposal)
    indexing.wait_until_complete()
    assert tables_with("zebulon", "aardvark", "wombat", "scanofinvoice", "quokka") == set()
    assert Proposal.objects.get(id=drill.id).status == ("rejected" if answered else "withdrawn")
    assert console.admin.get("/admin/drills").is_success
    assert verifier.verify_export(export.lines(), key()).erased


def test_a_sepa_file_and_a_banks_report_outlive_a_proposal_that_had_them_attached(console, agent, reviewer):
    console.adopt(sepa.SEPA)
    reviewer.approve(paid := agent.propose(transfer("10")))
    order, report = sepa.gather(console).content, sepa.statement(sepa.entry("10", (paid, "10")))
    assert sepa.upload(console, report).status_code < 400
    files = [ok(agent.upload(raw, "bank.xml", "text/xml"), 201)["id"] for raw in (order, report.encode())]
    erase(console, ended(agent, transfer(attachments=files)))
    for raw in (order, report.encode()):
        assert content.Contents().raw(canonical.digest(raw), of="the test") == raw


def test_the_consoles_own_words_in_a_refusal_or_an_export_are_no_quote(console, agent):
    assert agent.send(transfer() | {"okapi": 1}).status_code == 422
    assert console.compliance.get("/timeline/export/proposals.csv", params={"text": "tapir"}).is_success
    erase(console, ended(agent, transfer(reference="proposals")))
    assert {string for _, string in tables_with("okapi", "tapir")} == {"okapi", "tapir"}


def test_the_pages_of_an_erased_proposal_say_so_and_show_what_was_kept(console, agent):
    erase(console, proposal := ended(agent))
    assert "<h1>This was erased</h1>" in console.reviewer.get(proposal["review_url"]).text
    case = words(console.compliance.page(f"/proposals/{proposal['id']}/case"))
    assert all(kept in case for kept in ("payment.transfer", "€1,250.00", proposal["fingerprint"]))


def test_a_person_who_was_erased_is_not_offered_for_erasure(console):
    erase_person(console, console.third.id)
    assert "No one can be erased now" in console.compliance.page("/timeline/records")
