"""Shows the parameters of a change to the console, every one of them, with names for ids."""

from typing import Any

from django import template

from approvals.actions import accounts
from approvals.control.change_requests import REPLACES
from approvals.identity import agents
from approvals.identity.directory import Directory
from approvals.policy import budgets
from audit.proof.canonical import JSON

register = template.Library()

_NAMING_SOMEONE = {"person", "owner", "agent", "invited_by", "frozen_by", "stand_in"}
_LABELS = {
    "iban": "IBAN",
    "bic": "BIC",
    "most_a_minute": "Requests a minute",
    "most_open": "Open proposals",
    "upload_mb_a_day": "Uploads a day (MB)",
    "lasts_days": "Expires after (days)",
    "policy": "Replaces the policy",
    "digest": "Digest of the token",
}


@register.filter
def change_fields(parameters: JSON, directory: Directory) -> list[JSON]:
    before = parameters[REPLACES] or {}

    def words(key: str, value: Any) -> str:
        if value is None or value in ("", []):
            return "No limit" if key in ("limit", *agents.DEFAULT_CAPS) else "None"
        if isinstance(value, bool):
            return "Yes" if value else "No"
        if key == "holder":
            return budgets.holder_name(directory, value)
        if key in _NAMING_SOMEONE:
            return directory.name_of(value)
        if key == "iban":
            return accounts.display(value)
        return ", ".join(map(str, value)) if isinstance(value, list) else str(value)

    return [
        {
            "label": _LABELS.get(key) or key.replace("_", " ").capitalize(),
            "words": words(key, value),
            "was": words(key, before[key]) if key in before and before[key] != value else "",
        }
        for key, value in (before | parameters).items()
        if key not in (REPLACES, "source", "code") and (key, value) != ("agent", None)
    ]
