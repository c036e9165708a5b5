"""Moves the data folder's state to a bucket. If it is cut short, it can be run again."""

from django.conf import settings

from approvals.execution import folder_check
from approvals.identity import authority
from approvals.operations import state_copy
from approvals.site import queries, startup
from audit import checkpoints, state, stores
from audit.stores.folder import FolderStore


class MoveError(Exception):
    pass


def move_to_bucket() -> None:
    folder, bucket = FolderStore(settings.DATA_DIR), stores.current()
    if not bucket.is_remote:
        raise MoveError("Set COUNTERSIGN_STATE_URL to the bucket first.")
    if others := queries.count_other_connections():
        raise MoveError(f"Stop every web server and worker first. Other connections to the database: {others}.")
    startup.check(with_store=False)
    if (moved_to := state.load(state_copy.MOVED)) not in (None, str(bucket)):
        raise MoveError(f"The state of {folder} was moved to {moved_to}, and is out of date here.")
    if bucket.read_counter(folder_check.FILE) > folder.read_counter(folder_check.FILE):
        raise MoveError(f"{bucket} is in use already, and is ahead of {folder}.")
    if (note := bucket.load(checkpoints.FILE)) and not note.startswith(f"{settings.LOG_ORIGIN}\n"):
        raise MoveError(f"{bucket} belongs to another console. Choose an empty bucket or prefix.")
    if folder_check.is_behind(folder) or not folder.read_counter(authority.SUBJECT):
        raise MoveError(f"{folder} is not the data folder that the database has been working with.")
    folder_check.leave_others_behind(folder)  # so that a bucket which is half filled raises an alarm
    try:
        with checkpoints.locked():
            state_copy.merge_records(folder, bucket)
    except state_copy.Diverged:
        raise MoveError(f"{bucket} holds another log than {folder}. Choose an empty bucket or prefix.") from None
    state_copy.merge_tables(folder, bucket)
    # Before the bucket can be used, so that there is no moment at which both can.
    state.write(state.path(state_copy.MOVED), str(bucket))
    state_copy.merge_counters(folder, bucket)
    folder_check.note_journal_size(bucket.size(folder_check.JOURNAL))
    folder_check.leave_others_behind(bucket)
