"""Nothing that an agent supplied is ever served as a page: originals download, and previews are the worker's."""

from django.http import HttpResponse
from django.shortcuts import render
from django.utils.http import content_disposition_header
from django.utils.translation import gettext as _
from django_htmx.http import HttpResponseClientRefresh

from approvals.core import exceptions
from approvals.previews import rendering
from approvals.proposals import access
from approvals.views.base import EVERY_ROLE, ConsoleRequest, get_view
from audit.content import Contents
from audit.proof.canonical import JSON


def page_context(document: JSON) -> JSON:
    attached = document["attachments"]
    previews = rendering.for_attachments(file["digest"] for file in attached) if attached else {}
    return {
        "files": [file | {"preview": previews.get(file["digest"])} for file in attached],
        "is_rendering": any(preview.due_at for preview in previews.values()),
    }


@get_view(EVERY_ROLE)
def show(request: ConsoleRequest, id: str) -> HttpResponse:
    """The page polls this while previews are being rendered."""
    proposal = access.read(id)
    if request.GET.get("shown") != proposal.fingerprint:
        return HttpResponseClientRefresh()
    context = page_context(Contents().json(proposal.fingerprint, of=id))
    return render(request, "proposal/attachments.html", context | {"proposal": proposal})


@get_view(EVERY_ROLE)
def document(request: ConsoleRequest, id: str) -> HttpResponse:
    return _download(Contents().raw(access.read(id).fingerprint, of=id), f"{id}.json")


@get_view(EVERY_ROLE)
def original(request: ConsoleRequest, id: str, number: int) -> HttpResponse:
    file = _find_attachment(request, id, number)
    return _download(Contents().raw(file["digest"], of=id), file["name"])


@get_view(EVERY_ROLE)
def preview_page(request: ConsoleRequest, id: str, number: int, place: int) -> HttpResponse:
    if not (image := rendering.image(_find_attachment(request, id, number)["digest"], place)):
        raise exceptions.NotFound("not_found", _("There is no preview of this page."))
    return HttpResponse(image, rendering.MEDIA_TYPE)


def _find_attachment(request: ConsoleRequest, id: str, number: int) -> JSON:
    attached: list[JSON] = Contents().json(access.read(id).fingerprint, of=id)["attachments"]
    # The digest in the link ties it to the revision that the page showed.
    if number >= len(attached) or request.GET.get("digest") != attached[number]["digest"]:
        raise exceptions.NotFound("not_found", _("This proposal has no such attachment now. It may have been revised."))
    return attached[number]


def _download(raw: bytes, name: str) -> HttpResponse:
    disposition = content_disposition_header(as_attachment=True, filename=name) or "attachment"
    return HttpResponse(raw, "application/octet-stream", headers={"Content-Disposition": disposition})
