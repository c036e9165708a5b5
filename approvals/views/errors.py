"""The handlers for errors that are raised outside our views."""

import sys

from django.core.exceptions import RequestDataTooBig
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponseBase

from approvals.core import disk_space, exceptions, problems
from approvals.operations import log_format
from approvals.views.base import refuse, refuse_agent
from audit.stores import StoreUnavailable


class _ServerError(exceptions.RequestError):
    status = 500


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponseBase:
    try:
        refuse_agent(request)
    except problems.EXPECTED_ERRORS as error:
        return refuse(request, problems.to_request_error(request, error, None))
    detail = "This page is out of date, so nothing was done. Reload it and try again."
    return refuse(request, exceptions.Forbidden("csrf", detail))


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponseBase:
    if isinstance(exception, RequestDataTooBig):
        return problems.response(problems.too_large())
    if _is_temporary(exception):  # Django calls a session that it could not save a bad request
        return problems.response(problems.unavailable())
    return problems.response(exceptions.RequestError("malformed", "This request could not be read."))


def not_found(request: HttpRequest, exception: Exception) -> HttpResponseBase:
    return refuse(request, exceptions.NotFound("not_found", "There is nothing at this address."))


def server_error(request: HttpRequest) -> HttpResponseBase:
    if _is_temporary(sys.exception()):
        return problems.response(problems.unavailable())
    return problems.response(
        _ServerError("server_error", "The console failed. It is safe to send the same request again.")
    )


def _is_temporary(error: BaseException | None) -> bool:
    return any(
        isinstance(each, OperationalError | InterfaceError | StoreUnavailable) or disk_space.is_out_of_space(each)
        for each in log_format.error_chain(error)
    )
