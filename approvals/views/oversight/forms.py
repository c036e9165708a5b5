"""The filters of the oversight pages. They live in the address, so a search can be saved and shared."""

from collections.abc import Iterable
from datetime import UTC, date, datetime, time, timedelta
from typing import Any, cast
from zoneinfo import ZoneInfo

from django import forms
from django.utils.translation import gettext_lazy as _

from approvals.actions import accounts
from approvals.core import text
from approvals.oversight import search, search_terms
from approvals.views import sentences
from approvals.views.base import ConsoleRequest
from approvals.views.forms import Form, NumberField
from approvals.views.label_filters import status_words
from audit.proof import kinds
from audit.proof.canonical import JSON
from audit.proof.statuses import Status

_ANY = [("", _("Any"))]
MAX_FEED_ENTRIES = 1000
_YEARS = range(1970, 9000)


def _text(label: Any, **attributes: str) -> forms.CharField:
    return forms.CharField(label=label, required=False, max_length=200, widget=forms.TextInput(attributes))


def _choice(label: Any, choices: Iterable[tuple[str, Any]] = ()) -> forms.ChoiceField:
    return forms.ChoiceField(label=label, required=False, choices=[*_ANY, *choices])


def _amount(label: Any) -> forms.DecimalField:
    return forms.DecimalField(label=label, required=False, min_value=0, max_digits=19, decimal_places=4)


class _DateField(forms.DateField):
    input_formats = ["%Y-%m-%d"]  # 01/02/2027 is two different days
    default_error_messages = {"invalid": _("Write a date as year, month and day, such as 2027-01-31.")}

    def __init__(self, label: Any) -> None:
        super().__init__(label=label, required=False, widget=forms.DateInput({"type": "date"}))

    def validate(self, value: date | None) -> None:
        if value and value.year not in _YEARS:
            raise forms.ValidationError(self.error_messages["invalid"])


class FilterForm(Form):
    zone = forms.CharField(label=_("Time zone"), required=False, max_length=64, widget=forms.HiddenInput)

    def __init__(self, request: ConsoleRequest) -> None:
        super().__init__(request.GET, label_suffix="")
        self.directory = request.directory

    def clean_zone(self) -> ZoneInfo:
        try:
            return ZoneInfo(self.cleaned_data["zone"] or "UTC")
        except LookupError, OSError, ValueError:
            raise forms.ValidationError(_("Name a time zone such as Europe/Berlin.")) from None

    @property
    def given(self) -> dict[str, str]:
        return {name: self.data[name] for name in self.fields if self.data.get(name)}

    def midnight(self, day: date, *, after: bool = False) -> datetime:
        return datetime.combine(day + timedelta(days=after), time(), self.cleaned_data["zone"]).astimezone(UTC)

    def _set_choices(self, name: str, ids: Iterable[str]) -> None:
        named = sorted((text.escape_hidden(sentences.name_of(id, self.directory)), id) for id in ids)
        cast("forms.ChoiceField", self.fields[name]).choices = [*_ANY, *((id, name) for name, id in named)]


class _PeriodForm(FilterForm):
    first = _DateField(_("From"))
    last = _DateField(_("To"))

    @property
    def period(self) -> JSON:
        first, last = self.cleaned_data["first"], self.cleaned_data["last"]
        return {"start": first and self.midnight(first), "end": last and self.midnight(last, after=True)}


class DayForm(FilterForm):
    day = _DateField(_("Date"))


class TimelineForm(_PeriodForm):
    show = _choice(
        _("Show"),
        {
            "persona": _("What agents said"),
            "execution": _("What was allowed and done"),
            "signatures": _("Signatures"),
            "notable": _("Refusals and errors"),
            "authority": _("Attempts to self-approve"),
            "records": _("Exports, holds and erasures"),
        }.items(),
    )
    actor = _choice(_("By"))
    subject = forms.CharField(required=False, max_length=200, widget=forms.HiddenInput)

    def __init__(self, request: ConsoleRequest) -> None:
        super().__init__(request)
        parts = (kinds.CONSOLE, kinds.POLICY, kinds.WORKER, kinds.ANONYMOUS)
        self._set_choices("actor", [*self.directory.people, *self.directory.agents, *parts])

    @property
    def query(self) -> JSON:
        """What `timeline.newest` takes."""
        show, given = self.cleaned_data["show"], self.cleaned_data
        named = [
            kind.name
            for kind in kinds.KINDS.values()
            if {
                kind.layer: True,
                "signatures": kind.name.startswith("review."),
                "notable": kind.notable,
                "authority": kind == kinds.REFUSED_AUTHORITY,
                "records": kind.name.startswith("record."),
            }.get(show)
        ]
        return {"named": named if show else None, "actor": given["actor"], "subject": given["subject"], **self.period}


class SearchForm(_PeriodForm):
    text = _text(_("Text"), type="search")
    payee = _text(_("Payee"))
    iban = _text(accounts.LABEL)
    least = _amount(_("Amount from"))
    most = _amount(_("Amount to"))
    currency = _text(_("Currency"))
    agent = _choice(_("Agent"))
    model = _text(_("Model"))
    person = _choice(_("Signed or requested by"))
    action = _text(_("Action"), list="actions")
    status = _choice(_("Status"), ((status.value, status_words(status)) for status in Status))
    flag = _choice(
        _("Flag"),
        {
            search_terms.HASTY: _("Approved too fast to read"),
            search_terms.BY_POLICY: _("Authorized by policy"),
            search_terms.NOT_EVALUABLE: _("A check could not run"),
        }.items(),
    )
    fingerprint = _text(_("Fingerprint or id"))

    def __init__(self, request: ConsoleRequest) -> None:
        super().__init__(request)
        self._set_choices("agent", self.directory.agents)
        self._set_choices("person", self.directory.people)
        self.order_fields([name for name in self.fields if name not in ("first", "last")])

    @property
    def query(self) -> search.Query:
        given = {name: value for name, value in self.cleaned_data.items() if name not in _PeriodForm.base_fields}
        return search.Query(**given, **self.period)


class CursorForm(Form):
    before = NumberField()


class FiguresForm(Form):
    PERIODS = {"7": _("7 days"), "30": _("30 days"), "90": _("90 days"), "364": _("52 weeks")}

    days = forms.ChoiceField(choices=PERIODS)
    currency = forms.CharField()


class EvidenceForm(Form):
    since = NumberField()


class FeedForm(Form):
    cursor = NumberField()
    limit = NumberField(least=1, most=MAX_FEED_ENTRIES)
