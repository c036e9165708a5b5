"""A SEPA policy, the treasurer's steps, and what a bank answers."""

from importlib import resources

from lxml import etree

from tests.support.console import ACCOUNT, DEMO_POLICY

SEPA = DEMO_POLICY.replace("executor: bank", "executor: sepa\n    account_holder: {name: Example Company GmbH}")
SCHEMA = etree.XMLSchema(etree.XML(resources.files("sepaxml").joinpath("schemas/pain.001.001.09.xsd").read_bytes()))


def gather(console):
    return console.treasurer.submit("/execution/sepa/gather")


def download(console, file, **fields):
    return console.treasurer.submit(f"/execution/sepa/files/{file}/download", **fields)


def upload(console, xml, person=None):
    return (person or console.treasurer).upload("/execution/sepa/reports", xml.encode())


def status_report(file, group, *transfers, reason=""):
    each = "".join(
        f"<TxInfAndSts><OrgnlEndToEndId>{one['id']}</OrgnlEndToEndId><TxSts>{status}</TxSts>{reason}</TxInfAndSts>"
        for one, status in transfers
    )
    return (
        '<Document xmlns="urn:iso:std:iso:20022:tech:xsd:pain.002.001.10"><CstmrPmtStsRpt>'
        f"<OrgnlGrpInfAndSts><OrgnlMsgId>{file}</OrgnlMsgId><GrpSts>{group}</GrpSts>{reason}</OrgnlGrpInfAndSts>"
        f"<OrgnlPmtInfAndSts><OrgnlPmtInfId>{file}</OrgnlPmtInfId>{each}</OrgnlPmtInfAndSts></CstmrPmtStsRpt></Document>"
    )


def entry(amount, *details, direction="DBIT", status="BOOK", reference="R-1", batch=""):
    each = "".join(
        f'<TxDtls><Refs><EndToEndId>{one["id"].upper()}</EndToEndId></Refs><Amt Ccy="EUR">{part}</Amt></TxDtls>'
        for one, part in details
    )
    return (
        f'<Ntry><Amt Ccy="EUR">{amount}</Amt><CdtDbtInd>{direction}</CdtDbtInd><Sts><Cd>{status}</Cd></Sts>'
        f"<BookgDt><Dt>2027-01-0{reference[-1]}</Dt></BookgDt><AcctSvcrRef>{reference}</AcctSvcrRef><NtryDtls><Btch><PmtInfId>{batch}</PmtInfId></Btch>{each}</NtryDtls></Ntry>"
    )


def statement(*entries, account=ACCOUNT, id="1"):
    return (
        '<c:Document xmlns:c="urn:iso:std:iso:20022:tech:xsd:camt.053.001.08"><BkToCstmrStmt>'
        f"<Stmt><Id>{id}</Id><Acct><Id><IBAN>{account}</IBAN></Id></Acct>{''.join(entries)}</Stmt></BkToCstmrStmt></c:Document>"
    )


def statuses(console, transfers):
    return [console.agent.status(each) for each in transfers]
