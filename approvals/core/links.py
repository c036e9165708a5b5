"""Links to named routes, for where Django's `reverse` alone will not do."""

from functools import cache

from django.conf import settings
from django.urls import reverse

_PLACEHOLDER = "PLACEHOLDER"


def absolute_url(route: str, *arguments: str, query: dict[str, str] | None = None) -> str:
    """For a link that is followed from outside the console, as in a mail."""
    return settings.ORIGIN + reverse(route, args=arguments, query=query)


def path_for_id(route: str, id: str) -> str:
    """`reverse` for every API reply and every row of a list. The id is not escaped, so it must be one of ours."""
    return _pattern(route).replace(_PLACEHOLDER, id)


@cache
def _pattern(route: str) -> str:
    return reverse(route, args=[_PLACEHOLDER])
