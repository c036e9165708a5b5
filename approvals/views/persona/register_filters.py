from django import template

from approvals.identity.authority import Version
from approvals.persona import profiles
from approvals.persona.models import RegisterEntry

register = template.Library()


@register.filter
def register_entry(agent: str, version: Version) -> RegisterEntry | None:
    return profiles.register_entries(version).get(agent)
