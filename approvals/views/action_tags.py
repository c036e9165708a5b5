from django import template
from django.template import Context
from django.utils.safestring import SafeString, mark_safe

register = template.Library()


@register.simple_tag(takes_context=True)
def action_block(context: Context, block: str, *, in_batch: bool = False) -> SafeString:
    """Renders one block of the template of a proposal's action. templates/actions/base.html lists the blocks."""
    action_template = template.Engine.get_default().get_template(context["action_template"])
    with context.push(part=block, in_batch=in_batch):
        return mark_safe(action_template.render(context).strip())
