from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponseBase, HttpResponseRedirect

MACHINE_PATH_PREFIXES = ("/api/", "/log/", "/healthz", "/livez", "/readyz", "/metrics")

Handler = Callable[[HttpRequest], HttpResponseBase]


def one_origin(get_response: Handler) -> Handler:
    """Passkeys work on localhost but on no IP address, so a browser that came by address is sent on."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        by_address = request.META.get("HTTP_HOST", "").startswith(("127.0.0.1", "[::1]"))
        for_people = not request.path.startswith(MACHINE_PATH_PREFIXES)
        if by_address and for_people and settings.RP_ID == "localhost":
            return HttpResponseRedirect(settings.ORIGIN + request.get_full_path())
        return get_response(request)

    return middleware
