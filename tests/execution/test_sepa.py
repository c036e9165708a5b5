from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
from lxml import etree

from approvals.execution.models import BankLine
from approvals.execution.sepa import pain001
from approvals.identity import people
from approvals.policy.schema import AccountHolder
from approvals.proposals.models import Proposal
from audit.models import Entry
from tests.execution.sepa_steps import SCHEMA, SEPA, download, entry, gather, statement, status_report, statuses, upload
from tests.support.clients import STRANGER, SUPPLIES, refused, transfer
from tests.support.console import ACCOUNT


@pytest.fixture(autouse=True)
def sepa(console):
    console.adopt(SEPA)


@pytest.fixture
def sent(console, agent, reviewer):
    """A file that has gone to the bank, and its three transfers: of 10, 20 and 30 EUR."""
    transfers = [agent.propose(transfer(amount)) for amount in ("10", "20", "30")]
    reviewer.approve(*transfers)
    file = etree.XML(gather(console).content).findtext(".//{*}MsgId")
    return file, transfers


def test_the_file_fits_the_schema_and_says_what_was_signed(console, agent, reviewer):
    console.adopt(SEPA.replace("GmbH}", "GmbH, bic: BYLADEM1001, town: Berlin, country: DE}"))
    bodies = [transfer("1250.5", reference="Invoice 2027/14 (part 1)"), transfer("0.01", payee=STRANGER, reference="")]
    transfers = [agent.propose(body) for body in bodies]
    unapproved = agent.propose()
    reviewer.approve(*transfers)
    document = etree.XML(gather(console).content)

    SCHEMA.assertValid(document)
    words = [[text.strip() for text in each.itertext() if text.strip()] for each in document.iter("{*}CdtTrfTxInf")]
    assert words == [
        [transfers[0]["id"], "1250.50", *SUPPLIES.values(), "Invoice 2027/14 (part 1)"],
        [transfers[1]["id"], "0.01", *STRANGER.values()],
    ]
    assert {each.text for each in document.iter("{*}CtrlSum")} == {"1250.51"}
    assert statuses(console, [*transfers, unapproved]) == ["executing", "executing", "proposal"]


def test_the_file_has_the_senders_id_and_structured_creditor_references(console, agent, reviewer):
    console.adopt(SEPA.replace("GmbH}", "GmbH, id: B12345678000, id_issuer: CBI}"))
    references = ("RF18 5390 0754 7034", "RF19 5390 0754 7034")  # the second has wrong check digits
    reviewer.approve(*(agent.propose(transfer(reference=each)) for each in references))
    raw = gather(console).content

    assert raw.startswith(b'<?xml version="1.0" encoding="UTF-8"?>\n<Document')
    SCHEMA.assertValid(document := etree.XML(raw))
    assert [each.text for each in document.find(".//{*}InitgPty//{*}Othr")] == ["B12345678000", "CBI"]
    assert [each.text for each in document.iter("{*}Ref", "{*}Ustrd")] == ["RF18539007547034", references[1]]


@pytest.mark.parametrize(
    ("body", "field"),
    [
        (transfer(currency="USD"), "currency"),
        (transfer("1000000000.00"), "amount"),
        (transfer(payee=SUPPLIES | {"name": "Müller & Söhne"}), "payee.name"),
        (transfer(payee=SUPPLIES | {"name": "A" * 71}), "payee.name"),
        (transfer(payee=SUPPLIES | {"iban": "TR330006100519786457841326"}), "payee.iban"),
        (transfer(payee=STRANGER), "payee.iban"),
        (transfer(reference="x" * 141), "reference"),
    ],
)
def test_what_sepa_cannot_carry_is_refused_at_submission(agent, body, field):
    assert refused(agent.send(body), 422, "invalid")["field"] == f"parameters.{field}"


@pytest.mark.parametrize(("hour", "day"), [(20, "2027-07-01"), (21, "2027-07-02")])
def test_the_day_that_is_asked_for_is_not_yesterday_in_helsinki(hour, day):
    xml = pain001.write("1", datetime(2027, 7, 1, hour, 30, tzinfo=UTC), AccountHolder(name="A"), ACCOUNT, [])
    assert etree.XML(xml).findtext(".//{*}ReqdExctnDt/{*}Dt") == day


def test_the_newest_countries_of_sepa_can_be_paid(console, agent):
    console.adopt(SEPA.replace("GmbH}", "GmbH, town: Berlin, country: DE}"))
    for iban in ("AL47212110090000000235698741", "ME25505000012345678951", "RS35260005601001611379"):
        assert agent.send(transfer(payee=SUPPLIES | {"iban": iban})).is_success


def test_each_transfer_is_in_one_file_and_only_with_its_authority(console, agent, reviewer):
    transfers, lapsed = [agent.propose(transfer("1")) for _ in range(10)], agent.propose(transfer("1"))
    reviewer.approve(*transfers)
    console.second.approve(lapsed)
    console.change(people.set_roles, console.second.id, [])
    with ThreadPoolExecutor(4) as pool:
        responses = list(pool.map(lambda _: gather(console), range(4)))

    assert {each.status_code for each in responses} <= {200, 409}
    files = [etree.XML(each.content) for each in responses if each.is_success]
    for file in files:
        SCHEMA.assertValid(file)
    ids = [each.text for file in files for each in file.iter("{*}EndToEndId")]
    assert sorted(ids) == sorted(each["id"] for each in transfers)
    assert agent.status(lapsed) == "proposal"


def test_a_repeated_download_is_flagged_and_has_the_same_bytes(console, sent):
    file, transfers = sent
    assert download(console, file).status_code == 409
    assert download(console, file, again="on").content == download(console, file, again="on").content
    assert console.kinds({"id": file}).count("sepa.file_downloaded_again") == 2
    assert "Downloaded 3 times" in console.reviewer.page("/execution/sepa")

    upload(console, statement(entry("10", (transfers[0], "10"))))
    assert download(console, file, again="on").status_code == 409


def test_it_takes_a_treasurer_and_no_freeze(console, sent):
    file, _ = sent
    for person in (console.reviewer, console.admin, console.compliance):
        assert person.submit("/execution/sepa/gather").status_code == 403
        assert person.submit(f"/execution/sepa/files/{file}/download", again="on").status_code == 403
        assert upload(console, statement(), person).status_code == 403
    console.reviewer.ask("freeze", reason="Odd invoices")
    assert download(console, file, again="on").status_code == 409


@pytest.mark.parametrize("group", ["ACCP", "PART", "ACSC"])
def test_accepted_is_not_paid_and_an_accepted_group_can_hold_a_rejection(console, sent, group):
    file, transfers = sent
    upload(console, status_report(file, group, (transfers[0], "ACSP"), (transfers[1], "RJCT")))
    assert statuses(console, transfers) == ["executing", "failed", "executing"]


def test_a_rejected_file_fails_all_that_is_in_it(console, sent):
    upload(console, status_report(sent[0], "RJCT"))
    assert statuses(console, sent[1]) == ["failed"] * 3


@pytest.mark.parametrize("doubt", ["says duplicate", "was accepted before", "was downloaded twice"])
def test_the_rejection_of_what_may_be_a_second_copy_fails_nothing(console, sent, doubt):
    file, transfers = sent
    if doubt == "was accepted before":
        upload(console, status_report(file, "ACCP"))
    if doubt == "was downloaded twice":
        download(console, file, again="on")
    reason = "<StsRsnInf><Rsn><Cd>DU01</Cd></Rsn></StsRsnInf>" * (doubt == "says duplicate")
    upload(console, status_report(file, "RJCT", reason=reason))
    assert statuses(console, transfers) == ["indeterminate"] * 3

    upload(console, statement(entry("60", batch=file)))
    assert statuses(console, transfers) == ["succeeded"] * 3


@pytest.mark.parametrize("before", ["</OrgnlGrpInfAndSts>", "<TxInfAndSts>", "</TxInfAndSts>"])
def test_a_reason_counts_where_no_status_stands_beside_it(console, sent, before):
    file, transfers = sent
    xml = status_report(file, "RJCT", (transfers[0], "")).replace("<TxSts></TxSts>", "")
    upload(console, xml.replace(before, f"<StsRsnInf><Rsn><Cd>DU04</Cd></Rsn></StsRsnInf>{before}"))
    assert statuses(console, transfers) == ["indeterminate"] * 3


@pytest.mark.parametrize(("file", "status"), [("ANOTHER-FILE", "indeterminate"), ("NOTPROVIDED", "failed")])
def test_a_transfer_that_was_rejected_in_another_file_may_be_paid_in_ours(console, sent, file, status):
    upload(console, status_report(file, "PART", (sent[1][0], "RJCT")))
    assert statuses(console, sent[1]) == [status, "executing", "executing"]


@pytest.mark.parametrize(("message", "status"), [("camt.055.001.08", "executing"), ("pain.001.001.09", "failed")])
def test_a_rejected_recall_is_no_rejected_transfer(console, sent, message, status):
    xml = status_report(sent[0], "RJCT", (sent[1][0], "RJCT"))
    upload(console, xml.replace("<GrpSts>", f"<OrgnlMsgNmId>{message}</OrgnlMsgNmId><GrpSts>"))
    assert statuses(console, sent[1]) == [status] * 3


def test_only_four_codes_settle_a_transfer(console, sent):
    file, transfers = sent
    codes = "ACCP ACFC ACIS ACPD ACSP ACTC ACWC ACWP BLCK CPUC PATC PDNG PRES RCVC RCVD RVMC RVNA RVNM".split()  # noqa: SIM905
    upload(console, status_report(file, "PART", *((transfers[0], code) for code in codes)))
    assert statuses(console, transfers) == ["executing"] * 3
    upload(console, status_report(file, "PART", *zip(transfers, ("ACSC", "ACCC", "CANC"), strict=True)))
    assert statuses(console, transfers) == ["succeeded", "succeeded", "failed"]


def test_version_2_of_the_status_report_is_read(console, sent):
    file, transfers = sent
    xml = status_report(file, "PART", (transfers[0], "RJCT")).replace("CstmrPmtStsRpt", "pain.002.001.02")
    upload(console, xml.replace("<OrgnlPmtInfAndSts>", "").replace("</OrgnlPmtInfAndSts>", ""))
    assert statuses(console, transfers) == ["failed", "executing", "executing"]


@pytest.mark.parametrize("code", ["CHRG", "OTHR"])
def test_a_fee_that_quotes_the_amount_pays_nothing(console, sent, code):
    ten = sent[1][0]
    fee = entry("0.50", (ten, "10")).replace(
        '<Amt Ccy="EUR">10</Amt>', '<AmtDtls><InstdAmt><Amt Ccy="EUR">10</Amt></InstdAmt></AmtDtls>'
    )
    kind = f"<BkTxCd><Domn><Fmly><SubFmlyCd>{code}</SubFmlyCd></Fmly></Domn></BkTxCd>"
    upload(console, statement(fee.replace("<NtryDtls>", f"{kind}<NtryDtls>")))
    assert statuses(console, [ten]) == ["executing"]
    assert ("execution.contradicted" in console.kinds(ten)) == (code != "CHRG")


def reversal(*arguments, **options):
    return entry(*arguments, reference="R-2", **options).replace("<Sts>", "<RvslInd>true</RvslInd><Sts>")


@pytest.mark.parametrize("direction", ["CRDT", "DBIT"])
def test_a_reversed_booking_proves_no_payment(console, sent, direction):
    ten, twenty, _ = sent[1]
    reversals = reversal("30", (ten, "10"), (twenty, "20"), direction=direction)
    upload(console, statement(entry("10", (ten, "10")), reversals))
    upload(console, statement(entry("20", (twenty, "20"))))
    assert statuses(console, sent[1]) == ["indeterminate", "indeterminate", "executing"]


@pytest.mark.parametrize("credit", [reversal, entry])
def test_a_whole_file_that_is_booked_back_is_put_before_people(console, sent, credit):
    upload(console, statement(entry("60", batch=sent[0])))
    upload(console, statement(credit("60", batch=sent[0], direction="CRDT")))
    assert {console.kinds(each)[-1] for each in sent[1]} == {"execution.contradicted"}


@pytest.mark.parametrize("together", [True, False])
def test_no_debit_settles_a_file_that_is_booked_back(console, sent, together):
    debit, credit = entry("60", batch=sent[0]), entry("60", batch=sent[0], direction="CRDT")
    for entries in [(debit, credit)] if together else [(credit,), (debit,)]:
        upload(console, statement(*entries))
    assert statuses(console, sent[1]) == ["indeterminate"] * 3


def test_a_return_that_is_flagged_as_a_reversal_is_a_return(console, sent):
    ten = sent[1][0]
    reason = "<RtrInf><Rsn><Cd>AC04</Cd></Rsn></RtrInf></TxDtls>"
    upload(console, statement(reversal("10", (ten, "10"), direction="CRDT").replace("</TxDtls>", reason)))
    assert console.kinds(ten)[-2:] == ["execution.succeeded", "execution.returned"]


def test_a_statement_settles_by_id_and_amount_and_shows_what_did_not_match(console, sent):
    _, (ten, twenty, thirty) = sent
    report = upload(
        console,
        statement(
            entry("31.00", (ten, "10.000"), (twenty, "21.00")),
            entry("30", (thirty, "30"), status="PDNG"),
            entry("5", ({"id": "someone else's"}, "5")),
        ),
    )
    upload(console, statement(entry("30", (thirty, "30")), account=SUPPLIES["iban"]))

    assert statuses(console, sent[1]) == ["succeeded", "executing", "executing"]
    page = console.compliance.page(report.headers["HX-Redirect"])
    assert "differs from the 20.00 EUR" in page
    assert "another amount" in console.reviewer.page("/execution")
    assert "matches no transfer that this console sent" in page


def test_one_booking_for_the_whole_file_has_to_add_up(console, sent):
    file, transfers = sent
    upload(console, status_report(file, "PART", (transfers[0], "RJCT")))
    upload(console, statement(entry("55", batch=file)))
    assert statuses(console, transfers) == ["failed", "executing", "executing"]
    upload(console, statement(entry("50", batch=file)))
    assert statuses(console, transfers) == ["failed", "succeeded", "succeeded"]


def test_the_order_of_uploads_does_not_matter(console, sent):
    file, transfers = sent
    upload(console, statement(entry("50", batch=file)))
    upload(console, status_report(file, "PART", (transfers[0], "RJCT")))
    assert statuses(console, transfers) == ["failed", "succeeded", "succeeded"]


def test_a_debit_of_a_file_that_has_failed_is_put_before_people(console, sent):
    upload(console, status_report(sent[0], "RJCT"))
    upload(console, statement(entry("60", batch=sent[0])))
    assert {console.kinds(each)[-1] for each in sent[1]} == {"execution.contradicted"}


def test_the_breakdown_of_a_batch_booking_is_no_second_debit(console, sent):
    file, transfers = sent
    upload(console, statement(entry("60", batch=file)))
    upload(console, statement(entry("60", *zip(transfers, ("10", "20", "30"), strict=True), reference="R-2")))
    assert "execution.contradicted" not in console.kinds()


@pytest.mark.parametrize("reason_is_given_for", ["OrgnlGrpInfAndSts", "OrgnlPmtInfAndSts"])
def test_a_reason_that_is_given_higher_up_holds_for_each_transfer(console, sent, reason_is_given_for):
    file, transfers = sent
    xml = status_report(file, "RJCT", (transfers[0], "RJCT")).replace(
        "</OrgnlPmtInfId>", "</OrgnlPmtInfId><PmtInfSts>RJCT</PmtInfSts>"
    )
    end = f"</{reason_is_given_for}>"
    upload(console, xml.replace(end, f"<StsRsnInf><Rsn><Cd>AM05</Cd></Rsn></StsRsnInf>{end}"))
    assert statuses(console, transfers) == ["indeterminate"] * 3


@pytest.mark.parametrize("since", ["ACCP", "ACTC", "PATC", "RCVD", "blocked"])
def test_a_file_is_not_handed_out_again_once_it_should_not_go(console, sent, since):
    if since != "blocked":
        upload(console, status_report(sent[0], since))
    else:
        console.admin.ask("set_payee", **SUPPLIES, standing="blocked")
    assert download(console, sent[0], again="on").status_code == 409


def test_a_return_is_an_event_and_the_payment_stays_succeeded(console, agent, sent):
    ten = sent[1][0]
    lines = entry("10", (ten, "10"), direction="CRDT", reference="R-2"), entry("10", (ten, "10"))
    upload(console, statement(*lines))
    upload(console, statement(*lines, id="issued again"))

    assert console.kinds(ten)[-2:] == ["execution.succeeded", "execution.returned"]
    assert agent.status(ten) == "succeeded"
    assert "returned the money" in agent.read(ten)["reason"]


def test_uploading_a_file_twice_changes_nothing(console, sent):
    xml = statement(entry("10", (sent[1][0], "10")))
    first = upload(console, xml).headers["HX-Redirect"]
    before = Entry.objects.count(), BankLine.objects.count()
    assert upload(console, xml).headers["HX-Redirect"] == f"{first}?again=1"
    assert (Entry.objects.count(), BankLine.objects.count()) == before


def test_a_second_debit_and_a_debit_after_a_rejection_are_put_before_people(console, sent):
    file, (ten, twenty, _) = sent
    upload(console, status_report(file, "PART", (twenty, "RJCT")))
    upload(console, statement(entry("10", (ten, "10"))))
    upload(console, statement(entry("30", (ten, "10"), (twenty, "20"), reference="R-9")))

    assert [console.kinds(each)[-1] for each in (ten, twenty)] == ["execution.contradicted"] * 2
    assert "a second time" in console.reviewer.page("/execution")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda xml: xml[:-20], "not XML"),
        (lambda xml: xml.replace(">20<", ">20,00<"), "not an amount"),
        (lambda xml: "DBIT".join(xml.split("DBIT")[:2]) + "DEBIT" + xml.split("DBIT")[2], "neither a debit"),
        (lambda xml: '<!DOCTYPE d [<!ENTITY e SYSTEM "nothing">]>' + xml, "DOCTYPE"),
        (lambda xml: xml.replace("BkToCstmrStmt", "CstmrCdtTrfInitn"), "payment order"),
        (lambda xml: "PK\x03\x04", "ZIP"),
        (lambda xml: "", "not XML"),
    ],
)
def test_an_unreadable_file_is_refused_whole(console, sent, spoil, cause):
    _, (ten, twenty, _) = sent
    response = upload(console, spoil(statement(entry("10", (ten, "10")), entry("20", (twenty, "20")))))
    assert (response.status_code, cause in response.text) == (422, True), response.text
    assert not Proposal.objects.filter(status="succeeded").exists()
