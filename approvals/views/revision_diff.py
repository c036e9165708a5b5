"""What differs between two documents, field by field."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from approvals.core import exceptions
from approvals.intake.models import Revision
from approvals.proposals.models import Proposal
from approvals.views import line_diff
from audit.content import Contents
from audit.proof import canonical, strict_json
from audit.proof.canonical import JSON

MAX_SHOWN = 100
_SHORT = 60  # characters
_ABSENT = object()


class Difference(NamedTuple):
    field: str
    before: list[Any]  # empty, or the one value
    after: list[Any]

    @property
    def lines(self) -> list[line_diff.Line]:
        """Empty unless both are text, and long enough that two whole copies would hide the change."""
        texts = [each for each in self.before + self.after if isinstance(each, str)]
        breaks = sum(each.count("\n") for each in texts)
        if len(texts) < 2 or breaks > 2 * line_diff.MAX_LINES or not (breaks or max(map(len, texts)) > _SHORT):
            return []
        return line_diff.between(*texts)


def since(number: int, proposal: Proposal, contents: Contents) -> JSON | None:
    """What the review page says of the changes from an earlier revision to the present one."""
    if not (earlier := Revision.objects.filter(proposal=proposal, number=number).first()):
        return None
    documents = (contents.json(digest, of=proposal.id) for digest in (earlier.fingerprint, proposal.fingerprint))
    before, after = (
        {**one, "claims": contents.json(one["claims"], of=proposal.id) | {"salt": ""}} for one in documents
    )
    differences = between(before, after)
    return {
        "since": number,
        "others": sorted({1, proposal.revision - 1} - {number}),
        "expiry": before["expires_at"],
        "differences": differences[:MAX_SHOWN],
        "is_cut": len(differences) > MAX_SHOWN,
    }


def between(before: JSON, after: JSON) -> list[Difference]:
    """At most MAX_SHOWN + 1, so that the page can say that there are more."""
    found = (
        difference
        for key in ("action", "parameters", "target", "attachments", "claims")
        for difference in _compare(before[key], after[key], (key,))
    )
    return list(islice(found, MAX_SHOWN + 1))


def _compare(before: Any, after: Any, path: strict_json.Path) -> Iterator[Difference]:
    if isinstance(before, list) and isinstance(after, list):
        before, after = dict(enumerate(before)), dict(enumerate(after))
    if isinstance(before, dict) and isinstance(after, dict):
        for key in before | after:
            yield from _compare(before.get(key, _ABSENT), after.get(key, _ABSENT), (*path, key))
    elif before is _ABSENT or after is _ABSENT or canonical.dumps(before) != canonical.dumps(after):
        field = exceptions.field_name(path[1:] if path[0] == "parameters" and path[1:] else path)
        yield Difference(field, *([] if value is _ABSENT else [value] for value in (before, after)))
