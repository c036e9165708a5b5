"""Raw SQL for what every submission needs."""

from approvals.intake.models import Revision
from audit import sql


def revisions_by_key(keys: list[str]) -> dict[str, Revision]:
    return {revision.key: revision for revision in sql.select(Revision, "WHERE key = ANY(%s)", keys)}
