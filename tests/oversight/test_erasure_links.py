"""Erasure and holds follow links. Matching words are offered, and go only if someone chooses them."""

import pytest

from approvals.control import apply_changes
from approvals.identity.models import Freeze
from approvals.persona.models import RegisterEntry
from approvals.proposals.models import Proposal
from audit.content import Contents
from audit.models import Alarm
from tests.oversight.support import listed, tables_with, words
from tests.oversight.test_erasure import PAYEE, ended, erase
from tests.support.clients import transfer
from tests.support.console import proposed, work


def facts(proposal):
    return Contents().json(Proposal.objects.get(id=proposal["id"]).assessment, of="the test")["facts"]


def order_erasure(console, person, texts=()):
    return console.compliance.ask("erase_person", person=person.id, reason="Request 13", texts=texts)


def test_an_erased_payment_is_still_a_duplicate_and_counts_for_its_payee(console, agent, reviewer, bank):
    body = transfer("700", payee=PAYEE, reference="Invoice 14")
    reviewer.approve(paid := agent.propose(body))
    work(bank)
    erase(console, paid)
    assert tables_with(PAYEE["iban"]) == set()
    assert "erased:" not in console.compliance.get("/timeline/export/proposals.csv").text
    assert "(erased)payment.transfer" in words(console.compliance.page("/timeline/search"))

    again = facts(agent.propose(body))
    assert (again["duplicate"]["value"], again["duplicate"]["twin"]) == ("paid", paid["id"])
    assert again["payee.total_24h"]["value"] == 140000
    assert not Alarm.objects.exists()


def test_a_common_word_as_a_reference_takes_no_other_refusal_with_it(console, agent):
    assert agent.send(transfer() | {"Quarterly okapi": 1}).status_code == 422
    proposal = ended(agent, transfer(reference="Quarterly"))
    [offered] = listed(console, proposal=proposal["review_url"])
    assert "okapi" in offered
    erase(console, proposal)
    assert tables_with("okapi")


def test_a_filter_on_an_account_goes_with_the_last_proposal_to_it(console, agent):
    spaced = "gb82 west 1234-5698-7654 32"
    one, other = (ended(agent, transfer(payee=PAYEE)) for _ in range(2))
    assert console.compliance.get("/timeline/export/proposals.csv", params={"iban": spaced}).is_success
    erase(console, one)
    assert tables_with(spaced)
    erase(console, other)
    assert tables_with(spaced) == set()


def test_of_the_texts_with_a_persons_name_only_those_that_were_chosen_go(console, agent):
    other, ours = "Former Reviewer 3 said no.", "Reviewer 3 is ill."
    kept, gone = agent.propose(), agent.propose()
    console.second.decide("reject", kept, comment=other)
    console.second.decide("reject", gone, comment=ours)
    console.admin.ask("freeze", reason=other)
    entry = {"evaluated_for": "Invoices", "autonomy": ours, "never": "Refunds", "review_by": "2999-01-01"}
    console.countersign(console.admin.ask("set_register_entry", agent=console.agent_id, **entry))
    console.admin.ask("remove_person", person=console.third.id)

    offered = listed(console, person=console.third.id)
    assert offered.keys() == {other, ours}
    assert console.countersign(order_erasure(console, console.third, [offered[ours]])).status == "succeeded"

    assert tables_with(ours) == set()
    assert (Proposal.objects.get(id=kept["id"]).cause, Freeze.objects.get().reason) == (other, other)
    assert other in words(console.reviewer.page(kept))
    assert RegisterEntry.objects.get().autonomy == f"Erased person {console.third.id[-6:]} is ill."
    assert not Alarm.objects.exists()


def test_a_name_that_the_console_wrote_goes_without_being_chosen(console):
    console.countersign(console.admin.ask("grant_role", person=console.third.id, role="treasurer"))
    assert console.admin.ask("add_person", name="reviewer-3", role="reviewer").status_code == 409
    console.admin.ask("remove_person", person=console.third.id)
    assert listed(console, person=console.third.id) == {}
    assert console.countersign(order_erasure(console, console.third)).status == "succeeded"
    assert tables_with("Reviewer 3") == set()


@pytest.mark.parametrize("covers", ["agent", "another signer", "chosen text"])
def test_an_erasure_that_a_hold_keeps_from_finishing_fails_and_erases_nothing(console, agent, covers):
    signed, other = agent.propose(), agent.propose()
    console.third.decide("abstain", signed, comment="myownwords")
    console.reviewer.decide("reject", signed)
    console.second.decide("reject", other, comment="Ask Reviewer 3.")
    console.admin.ask("remove_person", person=console.third.id)
    texts = [*listed(console, person=console.third.id).values()] if covers == "chosen text" else []
    console.admin.approve(order := proposed(order_erasure(console, console.third, texts)))
    covers = {"agent": console.agent_id, "another signer": console.reviewer.id, "chosen text": other["id"]}[covers]
    assert console.compliance.ask("place_hold", covers=covers, reason="Case 7").status_code == 200
    apply_changes.apply_authorized()

    outcome = Proposal.objects.get(id=order["id"])
    assert (outcome.status, "legal hold" in outcome.cause) == ("failed", True)
    assert tables_with("myownwords")
    assert ("identity_person", "Reviewer 3") in tables_with("Reviewer 3")


def test_a_text_that_was_not_offered_cannot_be_chosen(console):
    console.admin.ask("remove_person", person=console.third.id)
    assert "Choose again" in order_erasure(console, console.third, ["0" * 32]).text
