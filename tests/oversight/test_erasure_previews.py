"""What the pages say beforehand, and that erasure reaches every kind of record."""

from approvals import verifier
from approvals.control import apply_changes
from approvals.execution.models import Booking
from approvals.identity.models import Person
from approvals.oversight import holds, indexing, retention
from approvals.policy.models import Payee
from approvals.proposals.models import Proposal
from audit import export
from audit.models import Alarm, Entry
from tests.audit.evidence import key
from tests.execution import sepa_steps as sepa
from tests.oversight.support import listed, tables_with, words
from tests.oversight.test_erasure import PAYEE, ended, erase, erase_person, is_erased
from tests.payees.test_import import imported, line
from tests.support.clients import ok, transfer
from tests.support.console import proposed

OTHER = {"name": "Example Tulips B.V.", "iban": "NL02ABNA0123456789"}


def write_note(person, proposal, text):
    assert person.submit(f"/proposals/{proposal['id']}/notes", note=text).status_code < 400


def effects(person, change):
    path = f"/timeline/records/changes/{change['id']}"
    assert path in person.page(change)
    return words(person.page(path))


def test_a_hold_shows_what_it_covers_and_protects_just_that(console, agent):
    signed, noted, other = (agent.propose(transfer(amount)) for amount in ("11", "12", "13"))
    console.third.decide("reject", signed)
    write_note(console.third, noted, "Seen")
    write_note(console.second, noted, "Seen too")
    shown = words(console.compliance.page(f"/timeline/records/hold?covers={console.third.id}"))
    assert all(text in shown for text in ("2 proposals", "€11.00", "€12.00", "Reviewer 2, Reviewer 3"))
    assert ("€13.00" in shown, holds.in_force()) == (False, [])

    console.compliance.ask("place_hold", covers=console.third.id, reason="Case 7")
    covered = {signed["id"], noted["id"], console.second.id}
    assert holds.held({*covered, other["id"], console.compliance.id}) == covered
    assert "Retention stops" in console.compliance.page("/timeline/records/hold?covers=everything")
    assert console.compliance.get("/timeline/records/hold?covers=nobody").status_code == 404


def test_lifting_a_hold_names_it_and_takes_a_reason(console):
    console.compliance.ask("place_hold", covers=console.third.id, reason="Case 7")
    order = {"hold": holds.in_force()[0].id, "covers": console.third.id}
    assert "Case 7" in console.compliance.page(f"/timeline/records/hold?hold={order['hold']}")
    assert "Say why" in console.compliance.ask("lift_hold", **order).text
    lifting = proposed(console.compliance.ask("lift_hold", reason="Settled in court", **order))
    page = words(console.admin.page(lifting))
    assert ("Lift the legal hold on Reviewer 3" in page, "Settled in court" in page) == (True, True)
    assert "Case 7" in effects(console.admin, lifting)
    console.admin.approve(lifting)
    apply_changes.apply_authorized()
    erase_person(console, console.third.id)
    assert tables_with("Reviewer 3") == set()


def test_the_signer_of_an_erasure_sees_what_goes_and_what_stays(console, agent):
    own, shared = (ok(agent.upload(name.encode(), name, "text/plain"), 201)["id"] for name in ("own.txt", "both.txt"))
    agent.propose(transfer(attachments=[shared]))
    proposal = ended(agent, transfer(payee=PAYEE, attachments=[own, shared]))
    for word in ("okapi", "tapir"):
        assert agent.send(transfer() | {f"{PAYEE['name']} {word}": 1}).status_code == 422
    texts = [key for text, key in listed(console, proposal=proposal["id"]).items() if "okapi" in text]
    order = proposed(console.compliance.ask("erase_proposal", proposal=proposal["id"], reason="Request", texts=texts))
    goes, stays = effects(console.admin, order).split("What stays")
    found = [(word in goes, word in stays) for word in ("own.txt", "okapi", "both.txt", "tapir")]
    assert found == [(True, False), (True, False), (False, True), (False, True)]


def test_notes_bookings_invoice_numbers_and_metadata_go_with_a_payment(console, agent, reviewer):
    console.adopt(sepa.SEPA)
    body = transfer("10")
    body["parameters"] |= {"invoice_number": "OKAPI-77", "metadata": {"centre": "tapir"}}
    reviewer.approve(paid := agent.propose(body))
    write_note(reviewer, paid, "quokka")
    sepa.gather(console)
    back = sepa.entry("10", (paid, "10"), direction="CRDT", reference="R-2")
    back = back.replace("</TxDtls>", "<RtrInf><Rsn><Cd>AC04</Cd></Rsn><AddtlInf>narwhal</AddtlInf></RtrInf></TxDtls>")
    sepa.upload(console, statement := sepa.statement(sepa.entry("10", (paid, "10")), back))
    indexing.wait_until_complete()
    secrets = ("okapi", "tapir", "quokka", "narwhal")
    assert {word for _, word in tables_with(*secrets)} == set(secrets)
    assert "SEPA file" in console.compliance.page(f"/timeline/records/proposal?proposal={paid['id']}")

    erase(console, paid)
    in_the_banks_report = {("audit_content", "narwhal")}
    assert tables_with(*secrets) == in_the_banks_report
    sepa.upload(console, statement.replace("<Id>1</Id>", "<Id>2</Id>"))
    assert tables_with(*secrets) == in_the_banks_report
    assert Booking.objects.filter(about=paid["id"]).count() == 2
    assert not Alarm.objects.exists()


def test_an_imported_supplier_can_be_chosen_once_it_is_retired(console, agent):
    imported(console, line(PAYEE), line(OTHER))
    proposal = ended(agent, transfer(payee=PAYEE))
    assert "Retire it first" in console.compliance.page(f"/timeline/records/proposal?proposal={proposal['id']}")
    assert listed(console, proposal=proposal["id"]) == {}
    assert console.admin.ask("set_payee", standing="retired", **PAYEE).status_code == 200
    [chosen] = listed(console, proposal=proposal["id"]).values()
    erase(console, proposal, [chosen])
    indexing.wait_until_complete()
    assert tables_with("zebulon", PAYEE["iban"]) == set()
    assert Payee.objects.get(iban=OTHER["iban"]).standing == "known"
    assert console.admin.page("/admin/payees")
    assert verifier.verify_export(export.lines(), key()).erased
    assert not Alarm.objects.exists()


def test_a_person_goes_under_each_name_that_they_had(console, agent):
    id = console.third.id
    console.countersign(console.admin.ask("correct_person", person=id, name="Xanthippe", email="xan@example.org"))
    write_note(console.third, agent.propose(), "quokka")
    erase_person(console, id)
    assert tables_with("Reviewer 3", "xanthippe", "xan@", "quokka") == set()


def test_an_erasure_fails_if_a_hold_keeps_a_refusal_that_has_the_name(console):
    assert console.admin.ask("add_person", name="Reviewer 3", role="reviewer").status_code == 409
    console.admin.ask("remove_person", person=console.third.id)
    console.admin.approve(
        order := proposed(console.compliance.ask("erase_person", person=console.third.id, reason="x"))
    )
    console.compliance.ask("place_hold", covers=Entry.objects.get(kind="refusal.request").subject, reason="Case 7")
    apply_changes.apply_authorized()
    assert Proposal.objects.get(id=order["id"]).status == "failed"
    assert Person.objects.get(id=console.third.id).name == "Reviewer 3"


def test_retention_erases_the_steps_of_a_run_without_a_proposal(console, agent, later):
    def step(agent, run):
        ok(agent.post("/steps", {"run": run, "model": f"{run}-model"}), 201)

    held = console.add_agent()
    step(agent, "gazelle"), step(agent, "narwhal"), step(held, "quokka")
    waiting = agent.propose(transfer(run="narwhal", expires_in=90 * 86400))
    held_id = Entry.objects.filter(kind="agent.stepped").latest("id").actor
    console.compliance.ask("place_hold", covers=held_id, reason="Case 7")
    console.countersign(console.compliance.ask("set_retention", days="5"))
    later(days=2)
    step(agent, "pangolin")
    later(days=4)
    retention.erase_expired()
    runs = ("gazelle", "narwhal", "quokka", "pangolin")
    assert {word for _, word in tables_with(*runs)} == {"narwhal", "quokka", "pangolin"}
    assert not is_erased(agent, waiting)

    step(agent, "gazelle")
    later(days=6)
    retention.erase_expired()
    assert {word for _, word in tables_with(*runs)} == {"narwhal", "quokka"}
    assert verifier.verify_export(export.lines(), key()).erased
    assert not Alarm.objects.exists()
