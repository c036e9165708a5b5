from approvals.identity import authority, directory
from audit import state, stores


def test_a_freeze_is_answered_as_done_with_no_byte_left(console, reviewer):
    before, draft = stores.current().read_counter(authority.SUBJECT), state.path(f"{authority.SUBJECT}.new")
    draft.symlink_to("/dev/full")
    try:
        assert reviewer.ask("freeze", reason="The disk is full").status_code == 200
        assert (len(directory.current().freezes), stores.current().read_counter(authority.SUBJECT)) == (1, before)
    finally:
        draft.unlink()
    authority.verify_seals()
    assert stores.current().read_counter(authority.SUBJECT) > before
