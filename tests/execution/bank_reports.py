"""Pieces of banks' reports that the tests of reconciliation share, and what came of them."""

from lxml import etree

from approvals.execution import contradictions, paid
from approvals.execution.sepa import uploads
from approvals.proposals import money_moved
from approvals.proposals.models import Proposal
from tests.execution.sepa_steps import gather
from tests.support.clients import transfer


def send(console, *amounts):
    transfers = [console.agent.propose(transfer(amount)) for amount in amounts]
    console.reviewer.approve(*transfers)
    return etree.XML(gather(console).content).findtext(".//{*}MsgId"), transfers


def details(transfer=None, amount="", *, refs="", more=""):
    id = f"<EndToEndId>{transfer['id']}</EndToEndId>" if transfer else ""
    booked = f'<Amt Ccy="EUR">{amount}</Amt>' if amount else ""
    return f"<TxDtls><Refs>{refs}{id}</Refs>{booked}{more}</TxDtls>"


def batch(file, count=""):
    return f"<Btch><PmtInfId>{file}</PmtInfId><NbOfTxs>{count}</NbOfTxs></Btch>"


def booking(amount, inside, reference, *, day="2027-01-05", side="DBIT", more=""):
    when = f"<BookgDt><DtTm>{day}</DtTm></BookgDt>" if "T" in day else day and f"<BookgDt><Dt>{day}</Dt></BookgDt>"
    return (
        f'<Ntry><Amt Ccy="EUR">{amount}</Amt><CdtDbtInd>{side}</CdtDbtInd><Sts><Cd>BOOK</Cd></Sts>{when}'
        f"<AcctSvcrRef>{reference}</AcctSvcrRef><NtryDtls>{inside}</NtryDtls>{more}</Ntry>"
    )


def reason(code, words=""):
    return f"<StsRsnInf><Rsn><Cd>{code}</Cd></Rsn><AddtlInf>{words}</AddtlInf></StsRsnInf>"


def load(console, *messages):
    uploads.upload(f"<Messages>{''.join(messages)}</Messages>".encode(), actor=console.treasurer.id, name="bank.xml")


def proposals(transfers):
    return [Proposal.objects.get(id=each["id"]) for each in transfers]


def amounts(transfers):
    return list(paid.amounts_paid(proposals(transfers)).values())


def counts_as_paid(transfers):
    return [money_moved.is_possible(each) for each in proposals(transfers)]


def open_contradictions(*ids):
    found = contradictions.still_open()
    return sorted((found.filter(about__in=ids) if ids else found).values_list("detail", flat=True))
