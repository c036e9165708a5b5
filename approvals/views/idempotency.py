"""A form that is posted twice with one `Idempotency-Key` is acted on once, and gets the same answer both times.

An answer may hold a new token or an invitation. It is stored encrypted, under a key that takes the `Idempotency-Key`,
which only the page has.
"""

import base64
import hashlib
from collections.abc import Callable
from datetime import timedelta

import orjson
from cryptography.fernet import Fernet, InvalidToken
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.utils import timezone
from django.utils.translation import gettext as _

from approvals.core import exceptions, problems
from approvals.views.models import FormSubmission
from audit import keys

HEADER = "Idempotency-Key"
_KEPT_FOR = timedelta(days=1)


def respond_once(request: HttpRequest, person: str, respond: Callable[[], HttpResponseBase]) -> HttpResponseBase:
    identity = (person, request.headers[HEADER], _content_digest(request))
    cipher = Fernet(base64.urlsafe_b64encode(bytes.fromhex(keys.mac("form answer", *identity))))
    now = timezone.now()
    FormSubmission.objects.filter(received_at__lt=now - _KEPT_FOR).delete()
    submission, is_new = FormSubmission.objects.get_or_create(
        id=keys.mac("form submission", *identity), defaults={"received_at": now}
    )
    if not is_new:
        return _stored_answer(submission, cipher)
    try:
        response = respond()
    except problems.EXPECTED_ERRORS:  # rolled back, so it may be tried again. After a crash that is not known.
        submission.delete()
        raise
    if response.status_code >= 400:
        submission.delete()
    elif isinstance(response, HttpResponse):
        head = orjson.dumps([response.status_code, dict(response.items())])
        FormSubmission.objects.filter(id=submission.id).update(answer=cipher.encrypt(head + b"\n" + response.content))
    return response


def _content_digest(request: HttpRequest) -> str:
    digest = hashlib.sha256(ascii((request.get_full_path(), sorted(request.POST.lists()))).encode())
    for name in sorted(request.FILES):
        for file in request.FILES.getlist(name):
            for chunk in file.chunks():
                digest.update(chunk)
            file.seek(0)
    return digest.hexdigest()


def _stored_answer(submission: FormSubmission, cipher: Fernet) -> HttpResponse:
    try:
        head, content = cipher.decrypt(bytes(submission.answer or b"")).split(b"\n", 1)
    except InvalidToken:
        detail = _("You sent this already, and it has not finished. Try again shortly, or reload to see if it is done.")
        raise exceptions.Conflict("already_sent", detail) from None
    status, headers = orjson.loads(head)
    return HttpResponse(content, status=status, headers=headers)
