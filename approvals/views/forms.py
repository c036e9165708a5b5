"""What the pages read from an address or a posted form. Those of the oversight pages are in `oversight/forms.py`."""

import re
from datetime import UTC, datetime
from typing import Any, get_origin

from django import forms
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpRequest, QueryDict
from django.urls import reverse
from django.utils.encoding import iri_to_uri
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext_lazy as _

from approvals.control.base import ConsoleChange
from approvals.core import exceptions, validation
from approvals.feed.models import Delivery
from approvals.intake import attachments
from approvals.proposals import access
from approvals.review import inbox, signing

_MAX_NUMBER = 10**18 - 1  # fits PostgreSQL's bigint
_MAX_SEARCH_LENGTH = 200
_MAX_NEXT_LENGTH = 8000  # characters once escaped, as they must fit in a redirect


class Form(forms.Form):
    def require_valid(self) -> dict[str, Any]:
        """The cleaned data. If there is an error, the request is refused."""
        if self.errors:
            raise exceptions.InvalidInput(*(((name,), str(errors[0])) for name, errors in self.errors.items()))
        return self.cleaned_data

    def valid_fields(self) -> dict[str, Any]:
        """The cleaned data without the fields that have errors, for a page that falls back on its defaults."""
        self.full_clean()
        return self.cleaned_data


class NumberField(forms.IntegerField):
    def __init__(self, *, required: bool = False, least: int = 0, most: int = _MAX_NUMBER) -> None:
        if most == _MAX_NUMBER:
            message = _("This must be a whole number, %(least)d or more.") % {"least": least}
        else:
            message = _("This is from %(least)d to %(most)d.") % {"least": least, "most": most}
        messages = dict.fromkeys(("required", "invalid", "min_value", "max_value"), message)
        super().__init__(required=required, min_value=least, max_value=most, error_messages=messages)


class SearchField(forms.Field):
    """Never an error: whatever was typed or pasted is tidied and cut short."""

    def __init__(self) -> None:
        super().__init__(required=False)

    def to_python(self, value: str | None) -> str:
        return " ".join((value or "")[:_MAX_SEARCH_LENGTH].replace("\x00", " ").split())


class InboxForm(Form):
    TABS = {"mine": _("Waiting for me"), "open": _("All open"), "closed": _("Closed")}

    show = forms.ChoiceField(choices=TABS, required=False)
    q = SearchField()
    agent = SearchField()
    action = SearchField()
    after = forms.Field(required=False)

    @property
    def filters(self) -> dict[str, str]:
        return {name: self.cleaned_data[name] for name in ("q", "agent", "action") if self.cleaned_data[name]}

    @property
    def searches_closed(self) -> bool:
        """Closed proposals are searched in the log's index, which has cursors of its own."""
        return self.cleaned_data.get("show") == "closed" and bool(self.filters)

    def clean_after(self) -> inbox.Position | int | None:
        if not (after := self.cleaned_data["after"]):
            return None
        if self.searches_closed:
            number: int = NumberField().clean(after)
            return number
        time, _separator, id = after.partition("_")
        try:
            if (moment := datetime.fromisoformat(time)).tzinfo and access.is_id(id):
                return moment.astimezone(UTC), id
        except ValueError, OverflowError:
            pass
        raise forms.ValidationError(_("There is no such page of the inbox."))


class BatchForm(Form):
    pick = forms.Field(widget=forms.MultipleHiddenInput, required=False)

    def clean_pick(self) -> dict[str, str]:
        """Each pick under its proposal's id."""
        picks = {pick[:32]: pick for pick in self.cleaned_data["pick"]}
        if not 0 < len(picks) <= signing.MAX_ITEMS:
            detail = _("Select from 1 to %(most)d proposals in the inbox.") % {"most": signing.MAX_ITEMS}
            raise exceptions.InvalidInput(((), detail))
        if not all(re.fullmatch(r"[0-9a-f]{32}\.[0-9a-f]{12}", pick) for pick in picks.values()):
            raise access.not_found()
        return picks


class ReviewForm(Form):
    seen = NumberField()  # the revision on which a click was refused
    since = NumberField()  # the revision to compare with, if the reviewer chose one


class SignInForm(Form):
    next = forms.Field(required=False)

    def clean_next(self) -> str:
        """A page of this console, or else the inbox."""
        url: str = self.cleaned_data["next"] or ""
        is_local = url.startswith("/") and url_has_allowed_host_and_scheme(url, None)
        return url if is_local and len(iri_to_uri(url)) <= _MAX_NEXT_LENGTH else reverse("inbox")


class ConsistencyForm(Form):
    def __init__(self, data: QueryDict, *, log_size: int) -> None:
        super().__init__(data)
        self.fields = {name: NumberField(required=True, most=log_size) for name in ("new", "old")}

    def clean_old(self) -> int:
        old: int = self.cleaned_data["old"]
        if old > (new := self.cleaned_data.get("new", old)):
            raise forms.ValidationError(_("This is from 0 to %(most)d.") % {"most": new})
        return old


class RunForm(Form):
    after = NumberField()


class DeliveriesForm(Form):
    before = NumberField()
    state = forms.ChoiceField(choices=Delivery.State.choices, required=False)


def parse_change(kind: type[ConsoleChange], data: QueryDict, **derived: Any) -> ConsoleChange:
    """A change to the console has a pydantic schema, which checks its form. A field that was left empty is absent."""
    given = {
        name: data.getlist(name) if get_origin(field.annotation) is list else data[name]
        for name, field in kind.model_fields.items()
        if data.get(name, "").strip() and name not in kind.derived
    }
    if any("\x00" in value for name in given for value in data.getlist(name)):
        raise exceptions.InvalidInput(((), "Text cannot hold a NUL character."))
    return validation.validate(kind, given | derived)


def uploaded_files(request: HttpRequest) -> list[UploadedFile[bytes]]:
    """The server does not read a body that is too large, which would otherwise look like a form left empty."""
    if int(request.META.get("CONTENT_LENGTH") or 0) > attachments.MAX_REQUEST_BYTES:
        raise _too_large()
    return request.FILES.getlist("file")


def _too_large() -> exceptions.TooLarge:
    return exceptions.TooLarge("too_large", f"A file can be at most 25 MB ({attachments.MAX_BYTES:,} bytes).")


def read_upload(file: UploadedFile[bytes]) -> bytes:
    if (file.size or 0) > attachments.MAX_BYTES:
        raise _too_large()
    raw: bytes = file.read()
    return raw
