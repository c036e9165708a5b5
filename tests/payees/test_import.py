"""From a file to the register, and the flag on a changed account."""

import re

import pytest

from approvals.policy.models import Payee
from approvals.proposals.models import Proposal
from audit.models import Alarm
from tests.execution.sepa_steps import SEPA, entry, gather, statement, upload
from tests.support.clients import STRANGER, SUPPLIES, ok, refused, transfer
from tests.support.console import DEMO_POLICY, proposed, work
from tests.support.target import DROP

MOVED = SUPPLIES | {"iban": "NL02ABNA0123456789"}
FLAG = "no payment to the new one has settled yet"


def preview(person, *lines):
    content = "\n".join(["Name,IBAN,Routing number,Sort code,BIC,Account number", *lines]).encode()
    return person.upload("/admin/payees/imports", content).headers["HX-Redirect"]


def line(payee):
    return f"{payee['name']},{payee['iban']}"


def propose(person, path, page=None, **fields):
    shown = re.search('name="shown" value="(.*?)"', page or person.page(path))[1]
    return person.submit(f"{path}/propose", shown=shown, **fields)


def imported(console, *lines, **fields):
    proposal = console.countersign(propose(console.treasurer, preview(console.treasurer, *lines), **fields))
    assert proposal.status == "succeeded", proposal.cause
    return proposal


def accounts_of(payee):
    return set(Payee.objects.filter(name=payee["name"], standing="known").values_list("iban", flat=True))


def test_one_signature_by_a_second_person_takes_all(console):
    path = preview(
        console.admin,
        "Example Tools Inc,,021000021,,,000123456789",
        "Example Print Ltd,,,60-16-13,,31926819",
        "Example Denki KK,,,,BOTKJPJT,0123456",
        "<b>Bad</b>,DE00",
        line(MOVED),
        line(MOVED),
    )
    page = console.admin.page(path)
    assert page.index("Replaces") < page.index("&lt;b&gt;Bad") < page.index("Example Tools Inc")
    assert console.other_admin.get(path).status_code == 404
    assert "Row 5 cannot be imported" in propose(console.admin, path).text

    before = Payee.objects.count()
    proposal = proposed(response := propose(console.admin, path, leave_out="on"))
    assert proposal["summary"] == "Import suppliers: 1 with a changed account, 3 new"
    refused(console.admin.begin("approve", proposal), 403, "cannot_approve")
    page = console.other_admin.page(proposal)
    assert page.index("DE89 3704") < page.index("Example Tools Inc") < page.index("was left out")
    assert Payee.objects.count() == before

    assert console.countersign(response).status == "succeeded"
    assert accounts_of(SUPPLIES) == {MOVED["iban"]}
    assert Payee.objects.count() == before + 4
    assert all(payee.is_intact() for payee in Payee.objects.all())
    assert "changes nothing in the register" in console.admin.page(path)
    assert console.compliance.get(f"/proposals/{proposal['id']}/evidence").is_success
    assert not Alarm.objects.exists()


def test_an_account_stays_if_the_file_lists_it_or_may(console):
    imported(console, line(MOVED), line(SUPPLIES))
    assert accounts_of(SUPPLIES) == {SUPPLIES["iban"], MOVED["iban"]}
    imported(console, line(SUPPLIES | {"iban": STRANGER["iban"]}), line(SUPPLIES) + "9", leave_out="on")
    assert len(accounts_of(SUPPLIES)) == 3


def test_two_spellings_are_one_account_and_a_new_name_is_a_renaming(console):
    imported(console, line(STRANGER))
    assert imported(console, "Example Successor Ltd,,,12-34-56,,98765432").summary == "Import suppliers: 1 renamed"
    assert Payee.objects.get(iban=STRANGER["iban"]).name == "Example Successor Ltd"


def test_rows_that_the_register_or_the_file_contradicts_are_bad(console):
    imported(console, "Example Tools Inc,,121000248,,,000123456")
    console.admin.ask("set_payee", **STRANGER, standing="blocked")
    lines = {
        "This account is blocked": f"Another Name,{STRANGER['iban']}",
        "This supplier is blocked": f"{STRANGER['name']},AT611904300234573201",
        "less its zeros": "Example Tools Inc,,121000248,,,123456",
        "Row 6 gives this account to another": f"One,{MOVED['iban']}",
        "Row 5 gives this account to another": f"Two,{MOVED['iban']}",
    }
    page = console.admin.page(preview(console.admin, *lines.values()))
    assert [cause for cause in [*lines, "changes nothing in the register"] if cause not in page] == []


def test_a_block_in_between_is_never_undone(console):
    path = preview(console.admin, line(STRANGER), line(MOVED))
    page = console.admin.page(path)
    response = propose(console.admin, path)
    console.other_admin.ask("set_payee", **STRANGER, standing="blocked")

    assert "changed since this preview" in propose(console.admin, path, page, leave_out="on").text
    assert console.countersign(response).status == "failed"
    assert accounts_of(SUPPLIES) == {SUPPLIES["iban"]}


def test_a_long_import_is_paged(console):
    lines = [f"Supplier {n},,121000248,,,0{n:06}" for n in range(1, 251)]
    path = preview(console.admin, *lines)
    for address in (path, proposed(propose(console.admin, path))["review_url"]):
        assert "Supplier 250<" not in console.admin.page(address)
        assert "Supplier 250<" in console.admin.page(f"{address}?new=3")


def test_finance_staff_propose_and_read_but_neither_block_nor_set_budgets(console):
    clerk, other = console.add_person("reviewer", "reviewer:finance"), console.add_person("reviewer")
    assert "a month" in clerk.page("/admin/budgets")
    assert "/admin/people" not in clerk.page("/admin/payees")
    assert other.get("/admin/budgets").status_code == 403
    assert other.ask("set_payee", **STRANGER, standing="known").status_code == 403
    assert clerk.ask("set_payee", **STRANGER, standing="blocked").status_code == 403
    assert clerk.ask("set_budget", holder=console.agent_id, period="day").status_code == 403

    response = clerk.ask("set_payee", **STRANGER, standing="known")
    refused(console.reviewer.begin("approve", proposed(response)), 403, "not_a_reviewer")
    assert console.countersign(response).status == "succeeded"


@pytest.mark.parametrize("by_import", [True, False])
def test_a_changed_account_is_flagged_until_a_payment_has_settled(console, agent, reviewer, bank, target, by_import):
    def is_flagged():
        on_payment = FLAG in reviewer.page(proposal := agent.propose(transfer("1", payee=MOVED)))
        ok(agent.act(proposal, "withdraw"))
        assert on_payment == ("Account changed" in console.admin.page("/admin/payees"))
        return on_payment

    def pay(answer):
        target.on_order = answer
        reviewer.approve(agent.propose(transfer("2", payee=MOVED)))
        work(bank)

    pay((200, {"status": "succeeded"}))  # before the change, so it proves nothing about it
    if by_import:
        change = imported(console, line(MOVED))
    else:
        change = console.countersign(console.admin.ask("set_payee", **MOVED, standing="known"))
    assert "gives a registered payee another account" in console.admin.page(change.get_absolute_url())
    console.admin.ask("set_payee", **MOVED, standing="blocked")
    console.countersign(console.admin.ask("set_payee", **MOVED, standing="known"))
    for answer in ((200, {"status": "failed"}), DROP, (200, {"status": "succeeded"})):
        assert is_flagged()
        pay(answer)
    assert not is_flagged()


def test_an_invoice_that_was_paid_to_the_replaced_account_warns_at_the_new_one(console, agent, reviewer, bank):
    reviewer.approve(agent.propose(transfer("6000", reference="Invoice 77")))
    work(bank)
    imported(console, line(MOVED))
    page = reviewer.page(agent.propose(transfer("6000", payee=MOVED, reference="Invoice 77")))
    assert ("same invoice" in page, "€12,000.00" in page) == (True, True)

    assert "was retired" in console.admin.page(preview(console.admin, line(SUPPLIES)))
    brought_back = proposed(console.admin.ask("set_payee", **SUPPLIES, standing="known"))
    assert "gives a registered payee another account" in console.admin.page(brought_back)


def test_an_agents_own_report_of_success_leaves_the_flag(console, agent, reviewer):
    console.adopt(DEMO_POLICY.replace("executor: bank", "mode: gate"))
    imported(console, line(MOVED))
    reviewer.approve(paid := agent.propose(transfer("10", payee=MOVED)))
    ok(agent.act(paid, "claim"))
    assert ok(agent.act(paid, "outcome", {"status": "succeeded"}))["status"] == "succeeded"
    assert FLAG in reviewer.page(agent.propose(transfer("11", payee=MOVED)))


def test_a_returned_payment_leaves_the_flag(console, agent, reviewer):
    console.adopt(SEPA)
    imported(console, line(MOVED))
    reviewer.approve(paid := agent.propose(transfer("10", payee=MOVED)))
    gather(console)
    upload(console, statement(entry("10", (paid, "10"))))
    assert "Account changed" not in console.admin.page("/admin/payees")
    upload(console, statement(entry("10", (paid, "10"), direction="CRDT", reference="R-2"), id="2"))
    assert "Account changed" in console.admin.page("/admin/payees")


def test_a_payment_that_was_approved_for_a_replaced_account_goes_back_to_review(console, agent, reviewer, bank):
    reviewer.approve(proposal := agent.propose(transfer()))
    imported(console, line(MOVED))
    work(bank)
    assert Proposal.objects.get(id=proposal["id"]).status == "proposal"


def test_a_block_under_a_new_name_blocks_both_names(console, agent):
    console.admin.ask("set_payee", name="Example Alias", iban=SUPPLIES["iban"], standing="blocked")
    assert "Example Alias" in console.admin.page("/admin/payees")
    for name in ("EXAMPLE ALIAS", SUPPLIES["name"]):
        assert agent.propose(transfer(payee=STRANGER | {"name": name}))["status"] == "denied"

    console.countersign(console.admin.ask("set_payee", **SUPPLIES, standing="known"))
    assert agent.propose(transfer(payee=STRANGER | {"name": "Example Alias"}))["status"] == "proposal"
