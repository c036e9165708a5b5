from django import template
from django.template import Context
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString

from approvals.control import catalogue
from approvals.control.base import Edit
from approvals.policy.facts import Snapshot

register = template.Library()


@register.simple_tag(takes_context=True)
def based_on(context: Context, action: str, **subject: str) -> SafeString:
    """The hidden field by which the server tells that an editor is stale. `subject` names what is edited."""
    request, kind = context["request"], catalogue.change_class(f"console.{action}")
    if not issubclass(kind, Edit):
        raise TypeError(f"{kind.__name__} has to extend Edit")
    snapshot = Snapshot(request.version, request.directory, timezone.now())
    version = kind.model_construct(None, **subject).version_replaced(snapshot)
    return format_html('<input type="hidden" name="based_on" value="{}">', version)
