"""Draws the terms of a narrow permission from one proposal. Whatever it does not recognise has to stay the same."""

import posixpath
import re
from collections.abc import Collection
from datetime import timedelta
from typing import Any

from jsonpointer import escape, resolve_pointer

from approvals.actions import Action, Payment, matchers, money
from approvals.actions.transfer import Transfer
from audit.proof import canonical
from audit.proof.canonical import JSON

DURATION = timedelta(hours=1)
CALLS = 50
PAYMENTS = 5
_MAX_BYTES = 2000

# Parameters by their names, in lower case and without separators. A command may look like a path, and is none.
_FILES = {"path", "file", "filepath", "filename", "notebookpath", "absolutepath", "source", "destination"}
_FOLDERS = {"dir", "directory", "folder", "cwd", "workdir", "repopath"}
_TEXT = {"content", "contents", "edits", "oldstring", "newstring", "oldtext", "newtext", "description"}
# The root, a folder such as /etc, or someone's home, which holds their keys and their shell's and agent's settings.
_TOO_WIDE = re.compile(r"(/home|/Users|/var/home)?/[^/]*/?")
_OF_ONE_TRANSFER = ("/reference", "/invoice_number", "/due_date")


def terms_for(action: Action, parameters: JSON, payment: Payment | None, longest: timedelta) -> JSON:
    if action.is_tool_call and parameters["arguments"]:
        match = {
            f"/arguments/{escape(name)}": {"one_of": [value]} if payment else _matcher(name, value)
            for name, value in parameters["arguments"].items()
        }
        match["/tool"] = {"one_of": [parameters["tool"]]}
    else:
        match = {f"/{escape(name)}": {"one_of": [value]} for name, value in parameters.items()}
    terms = {"action": action.name, "times": CALLS, "seconds": int(min(DURATION, longest).total_seconds())}
    if payment:
        match |= _for_payments(action, parameters, named=match.keys())
        total = money.decimal_text(PAYMENTS * payment.amount, payment.currency)
        terms |= {"times": PAYMENTS, "total": total, "currency": payment.currency}
    return terms | {"match": match}


def is_brief(terms: JSON) -> bool:
    """Whether they can be read at a glance. A script or a long text would hardly come again, word for word."""
    raw = canonical.dumps(terms["match"])
    return len(raw) <= _MAX_BYTES and rb"\n" not in raw.replace(rb"\\", b"")


def _matcher(name: str, value: Any) -> Any:
    plain = "".join(filter(str.isalnum, name.lower()))
    if plain in _TEXT:
        return matchers.ANY
    if plain in _FILES | _FOLDERS and matchers.is_folder(value):
        folder = value if plain in _FOLDERS else posixpath.dirname(value)
        if not _TOO_WIDE.fullmatch(folder):
            return {"under": folder}
    return {"one_of": [value]}


def _for_payments(action: Action, parameters: JSON, named: Collection[str]) -> JSON:
    """The same payee, for no more than this amount."""
    if isinstance(action, Transfer):
        return {"/amount": {"at_most": parameters["amount"]}} | dict.fromkeys(_OF_ONE_TRANSFER, matchers.ANY)
    mapping = action.target(parameters).get("payment", {})
    match: JSON = {}
    if (pointer := mapping.get("reference")) in named and pointer != mapping.get("payee"):
        match[pointer] = matchers.ANY
    if (pointer := mapping.get("amount")) in named:
        match[pointer] = {"at_most": resolve_pointer(parameters, pointer)}
    return match
