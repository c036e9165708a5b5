"""Shows the parameters of a change to the console in plain words, with names for ids."""

from typing import Any

from django import template

from approvals.actions import accounts
from approvals.control.change_requests import REPLACES
from approvals.identity import agents
from approvals.identity.directory import Directory
from approvals.policy import budgets
from audit.proof.canonical import JSON

register = template.Library()

_NAMING_SOMEONE = {"person", "owner", "agent", "invited_by", "frozen_by", "stand_in", "covers"}
_TECHNICAL = {"digest", "passkey", "policy", "profile", "public_key"}  # nobody can judge these by reading them
_LABELS = {
    "iban": "IBAN",
    "bic": "BIC",
    "most_a_minute": "Requests a minute",
    "most_open": "Open proposals",
    "upload_mb_a_day": "Uploads a day (MB)",
    "lasts_days": "Expires after (days)",
    "policy": "Digest of the policy that it replaces",
    "digest": "Digest of the token",
    "others_end_in_hours": "Old tokens expire after (hours)",
    "in_hours": "Expires in (hours)",
    "actions": "May propose",
    "holder": "Budget of",
    "period": "Renews every",
    "standing": "Register as",
    "span": "Counted per",
    "measure": "What is counted",
    "never": "May never",
    "autonomy": "Why it has this autonomy",
    "basis": "Grounds",
    "evidence": "How this is known",
    "device_bound": "Bound to one device",
    "backed_up": "Synced to other devices",
    "counter": "Passkey's use count",
    "passkey": "Passkey ID",
    "heard_from_the_target": "Last answer received",
    "attempts": "Times sent",
    "stand_in": "Stand-in",
}
# What it means that a field is empty. Any other empty field is left out, unless this change empties it.
_IF_EMPTY = {
    "lasts_days": ("Expires", "Never"),
    "in_hours": ("Expires", "At once"),
    "others_end_in_hours": ("Old tokens", "Keep working"),
    **{key: (_LABELS.get(key, "Limit"), "No limit") for key in ("limit", *agents.DEFAULT_CAPS)},
}
_EMPTY: tuple[object, ...] = (None, "", [])


@register.filter
def change_fields(parameters: JSON, directory: Directory) -> dict[str, list[JSON]]:
    """The `plain` fields, and the `technical` ones."""
    before = parameters[REPLACES] or {}

    def words(key: str, value: Any) -> str:
        if value in _EMPTY:
            return _IF_EMPTY[key][1] if key in _IF_EMPTY else "None"
        if isinstance(value, bool):
            return "Yes" if value else "No"
        if key == "holder":
            return budgets.holder_name(directory, value)
        if key in _NAMING_SOMEONE:
            return directory.name_of(value)
        if key == "iban":
            return accounts.display(value)
        return ", ".join(map(str, value)) if isinstance(value, list) else str(value)

    def label(key: str, value: Any) -> str:
        if value in _EMPTY and key in _IF_EMPTY:
            return _IF_EMPTY[key][0]
        return _LABELS.get(key) or key.replace("_", " ").capitalize()

    def says_something(key: str, value: Any) -> bool:
        return value not in _EMPTY or key in _IF_EMPTY or before.get(key) not in _EMPTY

    fields: dict[str, list[JSON]] = {"plain": [], "technical": []}
    for key, value in (before | parameters).items():
        if key not in (REPLACES, "source", "code", "hold", "texts") and says_something(key, value):
            was = words(key, before[key]) if key in before and before[key] != value else ""
            field = {"label": label(key, value), "words": words(key, value), "was": was}
            fields["technical" if key in _TECHNICAL else "plain"].append(field)
    return fields
