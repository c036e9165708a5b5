"""Writes a pain.001.001.09 from signed documents, word for word."""

from collections.abc import Sequence
from datetime import datetime, timedelta, timezone
from decimal import Decimal

from lxml import etree
from lxml.builder import ElementMaker  # type: ignore[import-not-found]
from stdnum import iso11649

from approvals.actions import sepa
from approvals.policy.schema import AccountHolder
from audit.proof.canonical import JSON

NAMESPACE = "urn:iso:std:iso:20022:tech:xsd:pain.001.001.09"
E = ElementMaker(namespace=NAMESPACE, nsmap={None: NAMESPACE})
_DECLARATION = b'<?xml version="1.0" encoding="UTF-8"?>\n'  # lxml writes single quotes, which some banks refuse
# A bank may refuse a day that is past. No bank in SEPA is ahead of this clock; further west, its day is over by then.
_EASTERNMOST = timezone(timedelta(hours=3))


def write(id: str, now: datetime, holder: AccountHolder, account: str, documents: Sequence[JSON]) -> bytes:
    """The file's id is its message id and its one payment's id. Each end-to-end id is a proposal's."""
    count = str(len(documents))
    total = str(sum(Decimal(document["parameters"]["amount"]) for document in documents))
    pay_dates = [document["parameters"].get("execute_on", "") for document in documents]
    debtor = [E.Nm(holder.name)]
    if holder.town and holder.country:
        debtor.append(E.PstlAdr(E.TwnNm(holder.town), E.Ctry(holder.country)))
    header = E.GrpHdr(
        E.MsgId(id),
        E.CreDtTm(now.isoformat(timespec="seconds")),
        E.NbOfTxs(count),
        E.CtrlSum(total),
        E.InitgPty(E.Nm(holder.name), *_initiator_id(holder)),
    )
    payment = E.PmtInf(
        E.PmtInfId(id),
        E.PmtMtd("TRF"),
        E.BtchBookg("false"),  # so that the statement names each transfer
        E.NbOfTxs(count),
        E.CtrlSum(total),
        E.PmtTpInf(E.SvcLvl(E.Cd("SEPA"))),
        E.ReqdExctnDt(E.Dt(max([now.astimezone(_EASTERNMOST).date().isoformat(), *pay_dates]))),
        E.Dbtr(*debtor),
        E.DbtrAcct(E.Id(E.IBAN(account))),
        E.DbtrAgt(E.FinInstnId(E.BICFI(holder.bic) if holder.bic else E.Othr(E.Id("NOTPROVIDED")))),
        E.ChrgBr("SLEV"),
        *map(_transfer, documents),
    )
    root = E.Document(E.CstmrCdtTrfInitn(header, payment))
    return _DECLARATION + bytes(etree.tostring(root, encoding="UTF-8", xml_declaration=False, pretty_print=True))


def _initiator_id(holder: AccountHolder) -> list[object]:
    if not holder.id:
        return []
    issuer = [E.Issr(holder.id_issuer)] if holder.id_issuer else []
    return [E.Id(E.OrgId(E.Othr(E.Id(holder.id), *issuer)))]


def _transfer(document: JSON) -> object:
    parameters = document["parameters"]
    reference = parameters.get(sepa.remittance_field(parameters))
    return E.CdtTrfTxInf(
        E.PmtId(E.EndToEndId(document["proposal"])),
        E.Amt(E.InstdAmt(parameters["amount"], Ccy=parameters["currency"])),
        E.Cdtr(E.Nm(parameters["payee"]["name"])),
        E.CdtrAcct(E.Id(E.IBAN(parameters["payee"]["iban"]))),
        *([E.RmtInf(_remittance(reference))] if reference else []),
    )


def _remittance(reference: str) -> object:
    """An ISO 11649 creditor reference goes in its own field, where the payee's software looks for it."""
    compact = reference.replace(" ", "").upper()
    if not compact.isalnum() or not iso11649.is_valid(compact):
        return E.Ustrd(reference)
    return E.Strd(E.CdtrRefInf(E.Tp(E.CdOrPrtry(E.Cd("SCOR")), E.Issr("ISO")), E.Ref(compact)))
