"""Writes the demo's invoices as PDF files."""

from decimal import Decimal

from approvals.actions import accounts
from audit.proof.canonical import JSON


def _text(x: int, y: int, words: str, size: int = 13, *, bold: bool = False) -> str:
    escaped = words.replace("\\", "\\\\").replace("(", "\\(").replace(")", "\\)")
    return f"BT /{'Bold' if bold else 'Plain'} {size} Tf {x} {y} Td ({escaped}) Tj ET"


def _figure(y: int, amount: Decimal, *, bold: bool = False) -> str:
    words = f"{amount:,.2f}"
    width = sum(556 if character.isdigit() else 278 for character in words) * 13 // 1000  # Helvetica's, in points
    return _text(535 - width, y, words, bold=bold)


def pdf(payee: JSON, title: str, items: dict[str, str], note: str) -> bytes:
    drawn = [
        "0.14 0.25 0.33 rg 0 742 595 100 re f 1 g",
        _text(60, 782, payee["name"], 24, bold=True),
        "0.1 g 0.75 G",
        _text(60, 680, title, 20, bold=True),
        _text(60, 655, "To: Example Company GmbH, accounts payable"),
        _text(60, 595, "Item", bold=True),
        _text(507, 595, "EUR", bold=True),
        "60 585 m 535 585 l S",
    ]
    y = 560
    for item, amount in items.items():
        drawn += [_text(60, y, item), _figure(y, Decimal(amount))]
        y -= 26
    drawn += [
        f"60 {y + 10} m 535 {y + 10} l S",
        _text(60, y - 14, "Total, with VAT", bold=True),
        _figure(y - 14, sum(map(Decimal, items.values()), Decimal()), bold=True),
        _text(60, y - 90, "Please pay to", bold=True),
        _text(60, y - 114, accounts.display(payee["iban"]), 16),
        _text(60, y - 140, note),
    ]
    stream = "\n".join(drawn)
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] /Contents 4 0 R"
        " /Resources << /Font << /Plain 5 0 R /Bold 6 0 R >> >> >>",
        f"<< /Length {len(stream)} >>\nstream\n{stream}\nendstream",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica-Bold >>",
    ]
    file, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += f"{len(file):010} 00000 n \n"
        file += f"{number} 0 obj\n{body}\nendobj\n"
    trailer = f"trailer\n<< /Size {len(objects) + 1} /Root 1 0 R >>\nstartxref\n{len(file)}\n%%EOF\n"
    return (file + table + trailer).encode("ascii")
