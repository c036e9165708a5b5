"""One JSON object for each line of the process's log, with no secret or payment detail in it."""

import logging
import re
import traceback
from datetime import UTC, datetime
from typing import Any

from pythonjsonlogger.orjson import OrjsonFormatter

_HIDDEN = re.compile(
    r"""
      (?<=/invitations/)[^\s/]+
    | (?<=://)[^\s/]*(?=@)                      # a URL's user and password
    | (?<=password=)\S+ | (?<=Bearer\ )\S+ | whsec_\S+
    | \b[A-Z]{2}\d\d(?:\ ?[A-Z0-9]){11,30}\b    # an IBAN
    | \b(?:us|uk|bic):[A-Z0-9]+:[A-Z0-9]+       # any other account
    | \n(?:DETAIL|CONTEXT|LINE\ \d+):(?s:.*)    # where PostgreSQL quotes rows and statements
    """,
    re.VERBOSE,
)


class Formatter(OrjsonFormatter):
    def add_fields(self, log_data: dict[str, Any], record: logging.LogRecord, message_dict: dict[str, Any]) -> None:
        """Only these: the library would add the traceback's text and every extra, such as a request or a task."""
        log_data["time"] = datetime.fromtimestamp(record.created, UTC)
        log_data |= {"level": record.levelname.lower(), "logger": record.name, "process": record.process}
        if request := getattr(record, "request", None):
            # The route, as a path or a query may hold a secret.
            route = request.resolver_match and request.resolver_match.route
            log_data |= {"message": "A request failed", "route": route, "status": getattr(record, "status_code", None)}
        else:
            log_data["message"] = _HIDDEN.sub("[hidden]", record.getMessage()).encode(errors="replace").decode()
        if record.exc_info and (error := record.exc_info[1]):
            log_data["errors"] = [_describe(each) for each in error_chain(error)]


def error_chain(error: BaseException | None) -> list[BaseException]:
    """An error, and those that led to it."""
    found = []
    while error and error not in found:
        found.append(error)
        error = error.__cause__ or error.__context__
    return found


def _describe(error: BaseException) -> dict[str, Any]:
    """What went wrong and where, but never the error's own words: they quote whatever it choked on."""
    facts = {
        "type": f"{type(error).__module__}.{type(error).__qualname__}",
        "errno": getattr(error, "errno", None),
        "sqlstate": getattr(error, "sqlstate", None),
        "constraint": getattr(getattr(error, "diag", None), "constraint_name", None),
        "stack": [
            f"{frame.f_globals.get('__name__')}:{number} {frame.f_code.co_name}"
            for frame, number in traceback.walk_tb(error.__traceback__)
        ],
    }
    return {name: fact for name, fact in facts.items() if fact}
