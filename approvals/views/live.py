"""Pages that keep themselves up to date. `static/js/live.js` asks again, naming the version that it has."""

from django.http import HttpRequest, HttpResponse

from audit import keys


def version(*parts: object) -> str:
    """Of a page that is the same for as long as these are."""
    return keys.mac("page version", repr(parts))[:16]


def unchanged(request: HttpRequest, version: str) -> HttpResponse | None:
    return HttpResponse(status=204) if request.headers.get("Live-Version") == version else None
