"""The page that leads a new console's founders through its set-up."""

from django.http import HttpResponse
from django.utils import timezone

from approvals.control.setup import checklist
from approvals.views.admin.pages import render_page
from approvals.views.base import OVERSEERS, ConsoleRequest, get_view


@get_view(OVERSEERS)
def show(request: ConsoleRequest) -> HttpResponse:
    done = checklist.progress(request.directory, timezone.now())
    return render_page(request, "checklist", "checklist", {"done": done})
