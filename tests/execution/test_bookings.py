"""Each booking is stored once, and what follows from the bookings does not depend on how they arrive."""

import random
from datetime import date

import pytest

from approvals.execution.models import Booking, Contradiction
from approvals.execution.paid import Paid
from tests.execution.bank_reports import (
    amounts,
    batch,
    booking,
    counts_as_paid,
    details,
    load,
    open_contradictions,
    proposals,
    reason,
    send,
)
from tests.execution.sepa_steps import SEPA, download, statement, status_report, statuses, upload
from tests.support.clients import SUPPLIES, transfer

FIFTH, SEVENTH = date(2027, 1, 5), date(2027, 1, 7)
REVERSAL = "<RvslInd>true</RvslInd>"


@pytest.fixture(autouse=True)
def sepa(console):
    console.adopt(SEPA)


@pytest.mark.parametrize(
    ("first", "second", "debits"),
    [
        (("A", "2027-01-05"), ("B", "2027-01-05"), 2),
        (("A", ""), ("A", "2027-01-05"), 1),
        (("A", "2027-01-04T23:30:00Z"), ("A", "2027-01-05"), 1),
        (("NONREF", "2027-01-04T23:30:00Z"), ("A", "2027-01-05"), 1),
        (("", "2027-01-05"), ("", "2027-01-06"), 2),
    ],
)
def test_bookings_are_told_apart_by_the_banks_reference(console, first, second, debits):
    _, [ten] = send(console, "10")
    for reference, day in (first, second):
        load(console, statement(booking("10", details(ten, "10"), reference, day=day)))
    assert amounts([ten]) == [Paid(10_00 * debits, 0, FIFTH, None, is_booked=True)]
    assert ["paid twice" in each for each in open_contradictions()] == [True] * (debits - 1)


def test_the_ways_that_banks_write_a_debit_of_a_whole_file(console):
    for write in (
        lambda file, _: details(refs=f"<MsgId>{file}</MsgId>") * 2,
        lambda file, _: details({"id": "NOTPROVIDED"}, "10", refs=f"<PmtInfId>{file.upper()}</PmtInfId>"),
        lambda file, _: details({"id": file}, "30"),
        lambda file, _: batch("THE-BANKS-OWN") + details(more=f"<AddtlTxInf>SEPA batch {file}</AddtlTxInf>"),
        lambda file, sent: batch(file, 2) + details(sent[0], "30"),
        lambda file, sent: batch(file, 2) + details(sent[0], "10"),
        lambda file, sent: batch(file) + details(sent[0], "10") + details(amount="20"),
        lambda _, sent: details(sent[0]) + details(sent[1]),
    ):
        file, sent = send(console, "10", "20")
        load(console, statement(booking("30", inside := write(file, sent), file)))
        assert [each.debited for each in amounts(sent)] == [10_00, 20_00], inside
        assert (statuses(console, sent), open_contradictions()) == (["succeeded"] * 2, []), inside


def test_details_that_disagree_with_their_entry_settle_nothing(console):
    _, (ten, twenty, thirty, forty) = send(console, "10", "20", "30", "40")
    charges = '<Chrgs><Rcrd><Amt Ccy="EUR">0.20</Amt></Rcrd></Chrgs>'
    load(
        console,
        statement(
            booking("25", details(ten, "10") + details(twenty, "20"), "A"),
            booking("30", details(thirty, "30", more="<CdtDbtInd>DBIT</CdtDbtInd>"), "B", side="CRDT"),
            booking("40.20", details(forty, "40"), "C", more=charges),
        ),
    )
    assert statuses(console, [ten, twenty, thirty, forty]) == ["executing"] * 3 + ["succeeded"]
    assert ["disagree" in each for each in open_contradictions()] == [True] * 3


@pytest.mark.parametrize("rejected_first", [True, False])
def test_a_gross_debit_with_a_rejection_credited_back(console, agent, rejected_first):
    file, sent = send(console, "10", "20")
    rejection = status_report(file, "PART", (sent[0], "RJCT"), reason=reason("AC04", "It has already been closed"))
    credit = booking("10", details(sent[0], "10"), "B", day="2027-01-07", side="CRDT")
    reports = [rejection, statement(booking("30", batch(file), "A"), credit)]
    for report in reports if rejected_first else reversed(reports):
        load(console, report)

    assert (counts_as_paid(sent), Contradiction.objects.count()) == ([False, True], 0)
    assert amounts(sent)[0] == Paid(10_00, 10_00, FIFTH, SEVENTH, is_booked=True)
    assert "AC04" in agent.read(sent[0])["reason"]


def test_a_rejection_that_is_not_credited_back_counts_as_paid_until_it_is(console):
    file, sent = send(console, "10", "20")
    load(console, status_report(file, "PART", (sent[0], "RJCT")))
    load(console, statement(booking("30", batch(file), "A")))
    assert (counts_as_paid(sent), len(open_contradictions())) == ([True, True], 1)
    load(console, statement(booking("10", batch(file), "B", side="CRDT")))
    assert (counts_as_paid(sent), open_contradictions()) == ([False, True], [])


@pytest.mark.parametrize(("code", "status"), [("AC04", "failed"), ("AM04", "indeterminate")])
def test_after_a_second_download_the_net_debit_settles_the_rest(console, code, status):
    file, sent = send(console, "10", "20")
    download(console, file, again="on")
    load(console, status_report(file, "PART", (sent[0], "RJCT"), reason=reason(code)))
    load(console, statement(booking("20", batch(file), "A")))
    assert statuses(console, sent) == [status, "succeeded"]


def test_a_file_that_is_accepted_and_then_rejected_for_lack_of_funds_has_failed(console):
    file, sent = send(console, "10")
    load(console, status_report(file, "ACCP"))
    load(console, status_report(file, "RJCT", reason=reason("AM04")))
    assert statuses(console, sent) == ["failed"]


def test_a_thousand_sums_that_fit_no_part_of_a_file_are_one_contradiction_and_hold_up_nothing(console):
    file, sent = send(console, "10", "20")
    load(console, statement(*(booking("7", batch(file), f"R{number}") for number in range(1000))))
    load(console, statement(booking("30", batch(file), "SUM")))
    assert statuses(console, sent) == ["succeeded"] * 2
    assert ["997 more" in each for each in open_contradictions()] == [True]


def test_a_return_less_a_fee_is_known_to_the_cent(console):
    _, [hundred] = send(console, "100")
    quoted = '<AmtDtls><InstdAmt><Amt Ccy="EUR">100</Amt></InstdAmt></AmtDtls>'
    back = booking("95.50", details(hundred, more=quoted), "B", day="2027-01-07", side="CRDT")
    load(console, statement(booking("100", details(hundred), "A"), back))
    assert amounts([hundred]) == [Paid(100_00, 95_50, FIFTH, SEVENTH, is_booked=True)]


def test_an_unknown_status_goes_to_a_person_who_closes_it_with_a_reason(console, reviewer):
    file, [ten] = send(console, "10")
    load(console, status_report(file, "PART", (ten, "ACXY")))
    assert "does not know: ACXY" in reviewer.page("/execution")

    close = f"/execution/contradictions/{Contradiction.objects.get().id}/close"
    assert reviewer.submit(close, reason=" ").status_code == 422
    assert console.treasurer.submit(close, reason="The bank says that it means queued.").is_success
    assert reviewer.submit(close, reason="From another tab.").status_code == 409
    load(console, status_report(file, "ACCP", (ten, "ACXY")))
    assert "ACXY" not in reviewer.page("/execution")
    assert "it means queued" in reviewer.page("/execution/contradictions")


def test_a_failed_verification_of_payee_is_told_in_words_and_marks_the_payee(console, agent, reviewer):
    file, [ten] = send(console, "10")
    reviewer.approve(waiting := agent.propose(transfer("20")))
    report = upload(console, status_report(file, "RVCM", (ten, "RVNM"))).headers["HX-Redirect"]
    for told in (reviewer.page(report), reviewer.page("/execution"), agent.read(ten)["reason"]):
        assert "the name does not match" in told
    assert len(open_contradictions()) == 1
    assert "Failed Verification of Payee" in console.admin.page("/admin/payees")

    warning = "the bank found that this name is not"
    assert warning in reviewer.page(agent.propose(transfer("30")))
    assert warning not in reviewer.page(agent.propose(transfer("40", payee=SUPPLIES | {"name": "Its True Name"})))
    assert console.treasurer.submit("/execution/sepa/gather").status_code == 409
    assert agent.status(waiting) == "proposal"

    file, [later] = send(console, "50")
    load(console, status_report(file, "RCVC", (later, "RCVC")))
    assert warning not in reviewer.page(agent.propose(transfer("60")))


def history(file, sent, booked_as):
    """The statuses and entries of a file in which each transfer has another fate."""
    plain, rejected, returned, twice, undone, misnamed = sent
    told = [
        status_report(file, "ACCP"),
        status_report(file, "PART", (rejected, "RJCT"), reason=reason("AC04")),
        status_report(file, "RVCM", (misnamed, "RVMC")),
    ]
    entries = [
        booking("4", details(returned, "4"), "RETURN", day="2027-01-07", side="CRDT"),
        booking("8", details(twice, "8"), "AGAIN", day="2027-01-08"),
        booking("16", details(undone, "16"), "UNDONE", day="2027-01-06", side="CRDT", more=REVERSAL),
    ]
    paid = list(zip((plain, returned, twice, undone, misnamed), ("1", "4", "8", "16", "32"), strict=True))
    if booked_as == "single":
        entries += [booking(amount, details(each, amount), f"R{amount}") for each, amount in paid]
        entries += [booking("1", details(plain, "1"), "R1", day="2027-01-04T23:30:00Z")]
    elif booked_as == "net":
        entries += [booking("61", batch(file), "SUM"), booking("61", "".join(details(*each) for each in paid), "LIST")]
    else:
        entries += [booking("63", batch(file), "SUM"), booking("63", batch(file), "SUM", day="")]
        entries += [booking("2", details(rejected, "2"), "REFUND", day="2027-01-06", side="CRDT")]
    return told, entries


def deliveries(chance, told, entries):
    """Shuffles and repeats the entries, splits them into statements, and merges messages into files."""
    entries = chance.sample(entries := entries + chance.choices(entries, k=4), len(entries))
    messages = [*told, chance.choice(told)]
    while entries:
        size = chance.randint(1, 5)
        messages.append(statement(*entries[:size], id=str(chance.random())))
        del entries[:size]
    chance.shuffle(messages)
    while messages:
        size = chance.randint(1, 3)
        yield messages[:size]
        del messages[:size]


@pytest.mark.parametrize("booked_as", ["single", "net", "gross"])
def test_reports_end_in_the_same_state_however_they_are_shuffled_repeated_split_and_merged(console, booked_as):
    refunded = Paid(2_00, 2_00, FIFTH, date(2027, 1, 6), is_booked=True) if booked_as == "gross" else Paid()
    for seed in range(3):
        file, sent = send(console, "1", "2", "4", "8", "16", "32")
        for messages in deliveries(random.Random(f"{booked_as} {seed}"), *history(file, sent, booked_as)):
            load(console, *messages)

        plain, rejected, returned, twice, undone, misnamed = amounts(sent)
        assert (plain, rejected) == (Paid(1_00, 0, FIFTH, None, is_booked=True), refunded), seed
        assert returned == Paid(4_00, 4_00, FIFTH, SEVENTH, is_booked=True), seed
        assert (twice.debited, twice.paid_on, undone.is_booked, misnamed.debited) == (16_00, FIFTH, False, 32_00), seed
        assert counts_as_paid(sent) == [True, False, True, True, True, True], seed
        assert [len(open_contradictions(id)) for id in (file, *(each["id"] for each in sent))] == [0, 0, 0, 0, 1, 1, 1]
        assert Booking.objects.filter(file=file).count() == {"single": 8, "net": 9, "gross": 5}[booked_as], seed
        assert console.kinds(sent[2]).count("execution.returned") == 1, seed
        assert "AC04" in proposals(sent)[1].cause, seed
