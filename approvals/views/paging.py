"""Lists are paged by number, but for the big tables, where counting and skipping rows would be slow."""

from collections.abc import Callable, Sequence
from typing import Any

from django.core import paginator
from django.http import HttpRequest


class Page(paginator.Page[Any]):
    """What `pagination.html` takes. Each list on a screen has a query parameter of its own."""

    parameter: str

    def previous_query(self) -> dict[str, int]:
        return {self.parameter: self.previous_page_number()}

    def next_query(self) -> dict[str, int]:
        return {self.parameter: self.next_page_number()}


def paginate(request: HttpRequest, items: Any, size: int, *, parameter: str = "page") -> Page:
    """The page of an ordered queryset or list that the address asks for."""
    found = paginator.Paginator(items, size).get_page(request.GET.get(parameter))
    page = Page(found.object_list, found.number, found.paginator)
    page.parameter = parameter
    return page


def keyset_page[Row, Cursor](
    rows: Sequence[Row], size: int, cursor_of: Callable[[Row], Cursor]
) -> tuple[Sequence[Row], Cursor | None]:
    """Takes up to `size + 1` rows. Gives a page of them, and the cursor of the next page if there is one."""
    return rows[:size], cursor_of(rows[size - 1]) if len(rows) > size else None
