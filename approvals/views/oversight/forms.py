"""The filters of the oversight pages. They live in the address, so a search can be saved and shared."""

from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime, time, timedelta
from typing import Any, cast
from zoneinfo import ZoneInfo

from django import forms
from django.utils.translation import gettext_lazy as _

from approvals.actions import accounts
from approvals.core import text
from approvals.identity import time_zone
from approvals.oversight import reconciliation, search, search_terms
from approvals.views import sentences
from approvals.views.base import ConsoleRequest, oversees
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


class DateField(forms.DateField):
    input_formats = ["%Y-%m-%d"]  # 01/02/2027 is two different days
    default_error_messages = {"invalid": _("Write a date as year, month and day, such as 2027-01-31.")}

    def __init__(self, label: Any, *, required: bool = False) -> None:
        super().__init__(label=label, required=required, widget=forms.DateInput({"type": "date"}))

    def validate(self, value: date | None) -> None:
        super().validate(value)
        if value and value.year not in _YEARS:
            raise forms.ValidationError(self.error_messages["invalid"])


class FilterForm(Form):
    zone = forms.CharField(label=_("Time zone"), required=False, max_length=64, widget=forms.HiddenInput)

    def __init__(self, request: ConsoleRequest) -> None:
        super().__init__(request.GET, label_suffix="")
        self.directory, self.company_zone = request.directory, time_zone.at(request.version)

    def clean_zone(self) -> ZoneInfo:
        try:
            return ZoneInfo(self.cleaned_data["zone"] or self.company_zone.key)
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
    first = DateField(_("From"))
    last = DateField(_("To"))

    def clean_last(self) -> date | None:
        first, last = self.cleaned_data.get("first"), self.cleaned_data["last"]
        if first and last and last < first:  # an empty export would pass for a period without payments
            raise forms.ValidationError(_("A period ends on or after its first day."))
        return cast("date | None", last)

    @property
    def period(self) -> JSON:
        first, last = self.cleaned_data["first"], self.cleaned_data["last"]
        return {"start": first and self.midnight(first), "end": last and self.midnight(last, after=True)}


def _by() -> forms.ChoiceField:
    days = {
        "proposed": _("Day of proposal"),
        search.Day.DECIDED.value: _("Day of decision"),
        search.Day.PAID.value: _("Day of payment"),
        search.Day.RETURNED.value: _("Day of return"),
    }
    return forms.ChoiceField(label=_("Period by"), required=False, choices=days)


class DayForm(FilterForm):
    day = DateField(_("Date"))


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
    by = _by()
    text = _text(_("Text"), type="search")
    payee = _text(_("Payee"))
    iban = _text(accounts.LABEL)
    from_account = _text(_("Paid from account"))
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
            search_terms.WARNED: _("Has a warning"),
        }.items(),
    )
    fingerprint = _text(_("Fingerprint or id"))
    counted = forms.CharField(required=False, max_length=300, widget=forms.HiddenInput)

    def __init__(self, request: ConsoleRequest) -> None:
        super().__init__(request)
        self._set_choices("agent", self.directory.agents)
        self._set_choices("person", self.directory.people)
        self._limits: JSON = {}
        if not oversees(request.person):  # finance staff get the payments that they may see, and no view of reviewers
            self._limits = {"payments_only": True, "without_actions": request.viewer.hidden_actions}
            del self.fields["flag"], self.fields["counted"]
        self.order_fields(["by", "first", "last"])

    @property
    def query(self) -> search.Query:
        given = {name: value for name, value in self.cleaned_data.items() if name not in _PeriodForm.base_fields}
        if (by := given.pop("by")) in search.Day:
            period: JSON = {"days": search.Days(search.Day(by), self.cleaned_data["first"], self.cleaned_data["last"])}
        else:
            period = self.period
        return search.Query(**given, **period, **self._limits)


class ReconciliationForm(_PeriodForm):
    """Without dates, it is last month."""

    account = _text(_("Paid from account"))

    def __init__(self, request: ConsoleRequest) -> None:
        super().__init__(request)
        if not (self.data.get("first") or self.data.get("last")):
            last = time_zone.today().replace(day=1) - timedelta(days=1)
            self.data = {**request.GET.dict(), "first": last.replace(day=1).isoformat(), "last": last.isoformat()}
        self.fields["first"].required = self.fields["last"].required = True

    def clean_account(self) -> str:
        return accounts.key_prefix(self.cleaned_data["account"])

    def clean(self) -> None:
        first, last = self.cleaned_data.get("first"), self.cleaned_data.get("last")
        if first and last and (last - first).days >= reconciliation.MAX_DAYS:
            message = _("A period has at most %(most)d days.")
            self.add_error("last", message % {"most": reconciliation.MAX_DAYS})

    @property
    def items(self) -> Iterator[reconciliation.Item]:
        return reconciliation.Period(*(self.cleaned_data[name] for name in ("first", "last", "account"))).items()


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
