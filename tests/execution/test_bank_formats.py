"""Banks' formats, on files of our own. Unlike test_bank_samples.py, these need no public test data."""

from decimal import Decimal

import pytest

from approvals.core import exceptions
from approvals.execution.sepa.reports import parse


def document(kind, body):
    return f'<Document xmlns="urn:iso:std:iso:20022:tech:xsd:{kind}">{body}</Document>'.encode()


def status_report(status, reason="", about="pain.001.001.09"):
    body = f"""<CstmrPmtStsRpt>
      <OrgnlGrpInfAndSts><OrgnlMsgId> FILE-1 </OrgnlMsgId><OrgnlMsgNmId>{about}</OrgnlMsgNmId>
        <GrpSts>ACTC</GrpSts></OrgnlGrpInfAndSts>
      <OrgnlPmtInfAndSts><OrgnlPmtInfId>PART-1</OrgnlPmtInfId>
        <TxInfAndSts><OrgnlEndToEndId>E2E-1   </OrgnlEndToEndId><TxSts>{status}</TxSts>
          <StsRsnInf><Rsn><Cd>{reason}</Cd></Rsn></StsRsnInf></TxInfAndSts>
      </OrgnlPmtInfAndSts></CstmrPmtStsRpt>"""
    return document("pain.002.001.03", body)


@pytest.mark.parametrize(
    ("status", "reason", "says"),
    [
        ("ACSP", "", "accepted"),
        ("ACSC", "", "settled"),
        ("PDNG", "", "pending"),
        ("RJCT", "AC04", "rejected"),
        ("RJCT", "AM05", "rejected as a repeat"),
    ],
)
def test_a_status_report_is_read_without_its_padding(status, reason, says):
    transfer, file = parse(status_report(status, reason))
    assert (transfer.kind, transfer.end_to_end_id) == (says, "E2E-1")
    assert (file.kind, file.file_ids) == ("well formed", ("FILE-1",))


def test_a_report_on_a_direct_debit_is_about_no_transfer():
    assert {line.kind for line in parse(status_report("RJCT", about="pain.008.001.02"))} == {"something else"}


@pytest.mark.parametrize(
    ("kind", "message", "part", "booked"),
    [
        ("camt.052.001.08", "BkToCstmrAcctRpt", "Rpt", "<Cd>BOOK</Cd>"),
        ("camt.053.001.02", "BkToCstmrStmt", "Stmt", "BOOK"),
        ("camt.053.001.08", "BkToCstmrStmt", "Stmt", "<Cd>BOOK</Cd>"),
        ("camt.054.001.08", "BkToCstmrDbtCdtNtfctn", "Ntfctn", "<Cd>BOOK</Cd>"),
    ],
)
def test_statements(kind, message, part, booked):
    entries = "".join(
        f"""<Ntry><Amt Ccy="EUR">{amount}</Amt><CdtDbtInd>{direction}</CdtDbtInd><RvslInd>{reversal}</RvslInd>
        <Sts>{booked}</Sts><NtryDtls><TxDtls><Refs><EndToEndId>{id}</EndToEndId></Refs></TxDtls></NtryDtls></Ntry>"""
        for id, amount, direction, reversal in (
            ("A", "12.5", "DBIT", "false"),
            ("B", "7", "CRDT", "false"),
            ("C", "0.01", "CRDT", "true"),
        )
    )
    lines = parse(document(kind, f"<{message}><{part}>{entries}</{part}></{message}>"))
    assert [(line.kind, line.end_to_end_id, line.amounts) for line in lines] == [
        ("debited", "A", ((Decimal("12.50"), "EUR"),)),
        ("credited", "B", ((Decimal(7), "EUR"),)),
        ("reversed", "C", ((Decimal("0.01"), "EUR"),)),
    ]


@pytest.mark.parametrize(
    ("kind", "message"), [("pain.001.001.09", "CstmrCdtTrfInitn"), ("pain.008.001.02", "CstmrDrctDbtInitn")]
)
def test_an_order_is_refused_as_one(kind, message):
    with pytest.raises(exceptions.InvalidInput, match="payment order"):
        parse(document(kind, f"<{message}/>"))
