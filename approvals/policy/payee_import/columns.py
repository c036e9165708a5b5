"""What people and accounting programs call the columns of a list of suppliers."""

from collections.abc import Sequence

from approvals.core import exceptions, text
from approvals.policy.payees import name_key

# For each field, the clearest headings come first. Case, accents, spaces and punctuation do not count.
_HEADINGS = {
    "name": (
        "payee name, supplier name, vendor name, creditor name, Lieferantenname, Kreditorenname, nom du fournisseur",
        "company name, legal name, business name, Firmenname, raison sociale, razón social, ragione sociale",
        "name, nom, naam, nombre, nome, display name",
        "account holder, account holder name, bank account name, beneficiary, beneficiary name, Kontoinhaber",
        "payee, supplier, vendor, creditor, Lieferant, Kreditor, Empfänger, Zahlungsempfänger, fournisseur, "
        "bénéficiaire, leverancier, crediteur, proveedor, fornitore",
        "company, Firma, contact name, account name",
    ),
    "iban": (
        "IBAN, IBAN number, IBAN no, IBAN Nr, IBAN Nummer, IBAN code, code IBAN, supplier IBAN, vendor IBAN, "
        "payee IBAN, bank IBAN, account IBAN, bank account IBAN",
    ),
    "routing_number": (
        "ACH routing number, ACH routing",
        "routing number, routing no, routing, bank routing number, ABA, ABA number, ABA routing number, RTN, "
        "routing transit number",
    ),
    "sort_code": ("sort code, bank sort code, UK sort code, sorting code",),
    "bic": ("BIC, BIC code, bank BIC, SWIFT, SWIFT code, SWIFT/BIC, BIC/SWIFT, SWIFT/BIC code, BIC/SWIFT code",),
    "account_number": (
        "bank account number, bank account no, bank account, IBAN/account number, account number/IBAN",
        "account number, account no, account nr, acct number, acct no, a/c no, a/c number, Kontonummer, Konto-Nr, "
        "numéro de compte, rekeningnummer, número de cuenta",
        "account, acct, Konto",
    ),
}
_FIELD_AND_RANK = {
    name_key(heading): (field, rank)
    for field, ranks in _HEADINGS.items()
    for rank, headings in enumerate(ranks)
    for heading in headings.split(", ")
}

EXPECTED = (
    "It needs a column Name, and either IBAN or Account number. "
    "An account number goes with a column Routing number, Sort code or BIC."
)


def find(headings: Sequence[str]) -> dict[str, int] | None:
    """The position of each field, if this row is a header."""
    found: dict[str, list[tuple[int, int]]] = {}
    for position, heading in enumerate(headings):
        if match := _FIELD_AND_RANK.get(name_key(heading[:100])):
            found.setdefault(match[0], []).append((match[1], position))
    if "name" not in found or found.keys().isdisjoint(("iban", "account_number")):
        return None
    for candidates in found.values():
        candidates.sort()
        if len(candidates) > 1 and candidates[0][0] == candidates[1][0]:
            one, other = (text.one_line(headings[position], 50) for _, position in candidates[:2])
            detail = f'The columns "{one}" and "{other}" mean the same. Remove or rename one of them.'
            raise exceptions.InvalidInput(((), detail))
    return {field: candidates[0][1] for field, candidates in found.items()}
