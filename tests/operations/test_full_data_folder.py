from approvals.identity import authority, roster
from audit import marks


def test_a_freeze_is_answered_as_done_with_no_byte_left(console, reviewer):
    before, draft = marks.read(authority.SUBJECT), marks.path(f"{authority.SUBJECT}.new")
    draft.symlink_to("/dev/full")
    try:
        assert reviewer.ask("freeze", reason="The disk is full").status_code == 200
        assert (len(roster.current().freezes), marks.read(authority.SUBJECT)) == (1, before)
    finally:
        draft.unlink()
    authority.patrol()
    assert marks.read(authority.SUBJECT) > before
