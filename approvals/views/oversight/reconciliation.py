"""A period's payments beside the bank's bookings."""

from collections.abc import Iterator
from itertools import batched

from django.http import HttpResponse, HttpResponseBase
from django.utils.translation import gettext_lazy as _

from approvals.actions import money, sepa
from approvals.oversight import exports, reconciliation
from approvals.oversight.reconciliation import Item, Side
from approvals.oversight.spreadsheets import CellType
from approvals.views.base import MONTH_END, ConsoleRequest, get_view
from approvals.views.oversight import base, downloads, forms
from audit.proof.canonical import JSON

_MAX_LISTED = 200  # of each side
_HEADINGS = {
    Side.BANK: _("Only at the bank"),
    Side.CONSOLE: _("Only in the console"),
    Side.IN_TRANSIT: _("Sent, and not yet booked"),
}
_COLUMNS = ("side", "day", "from_account", "currency", "console", "bank", "proposal", "summary", "reference", "why")
_CELL_TYPES = {"day": CellType.DAY, "console": CellType.NUMBER, "bank": CellType.NUMBER}


@get_view(MONTH_END)
def show(request: ConsoleRequest) -> HttpResponse:
    form = forms.ReconciliationForm(request)
    context: JSON = {"form": form}
    if form.is_valid():
        summary = reconciliation.summarise(_items(request, form), _MAX_LISTED)
        context["balances"] = sorted(summary.balances.items())
        context["sides"] = [(label, summary.counts[side], summary.listed[side]) for side, label in _HEADINGS.items()]
    return base.render_page(request, "oversight/reconciliation.html", context)


@get_view(MONTH_END)
def export(request: ConsoleRequest, format: str) -> HttpResponseBase:
    form = forms.ReconciliationForm(request)
    form.require_valid()
    batches = map(list, batched(map(_row, _items(request, form)), exports.BATCH_SIZE, strict=False))
    return downloads.table(request, "reconciliation", format, form, batches, _COLUMNS, _CELL_TYPES)


def _items(request: ConsoleRequest, form: forms.ReconciliationForm) -> Iterator[Item]:
    """A sum could give away a salary, so what is hidden is left out of both sides. Statements go with transfers."""
    hidden = set(request.viewer.hidden_actions)
    return (item for item in form.items if (item.proposal.action if item.proposal else sepa.ACTION) not in hidden)


def _row(item: Item) -> JSON:
    return {
        "side": item.side.value,
        "day": item.day and item.day.isoformat(),
        "from_account": item.account,
        "currency": item.currency,
        "console": money.decimal_text(item.console, item.currency),
        "bank": money.decimal_text(item.bank, item.currency),
        "proposal": item.proposal and item.proposal.id,
        "summary": item.proposal and item.proposal.summary,
        "reference": item.reference,
        "why": item.why,
    }
