"""What people write to each other on a proposal. A note is a log entry: it is not signed, and no agent reads it."""

from pydantic import ConfigDict, Field

from approvals.core import exceptions, validation
from approvals.policy.visibility import Viewer
from approvals.proposals import access
from approvals.proposals.transaction import ProposalTransaction
from audit import content, timeline
from audit.models import Entry
from audit.proof import kinds

MAX_LENGTH = 2000
MAX_NOTES = 100  # on one proposal


class NoteInput(validation.StrictModel):
    model_config = ConfigDict(str_strip_whitespace=True)

    note: str = Field(min_length=1, max_length=MAX_LENGTH, pattern=r"^[^\x00]*$")


def write(id: str, given: NoteInput, *, actor: str) -> None:
    with ProposalTransaction() as tx:
        proposal = tx.lock([access.read(id).id])[id]
        if not Viewer(tx.directory.person(actor), tx.directory).sees(proposal):
            raise access.not_found()
        if content.erasures([proposal.fingerprint]):
            raise exceptions.Conflict("erased", "This proposal was erased, so it takes no more notes.", subject=id)
        if Entry.objects.filter(subject=id, kind=kinds.NOTE_WRITTEN.name).count() >= MAX_NOTES:
            raise exceptions.Conflict("too_many_notes", f"A proposal takes at most {MAX_NOTES} notes.", subject=id)
        tx.record(kinds.NOTE_WRITTEN, actor=actor, subject=id, note=given.note)


def on(id: str) -> list[timeline.Event]:
    """Oldest first."""
    return timeline.for_subject(id, MAX_NOTES, named=[kinds.NOTE_WRITTEN.name])
