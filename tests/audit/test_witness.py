import threading
from wsgiref.simple_server import WSGIRequestHandler, make_server

import pytest

from audit import checkpoints, keys
from audit.commands import witness
from audit.proof.notes import Checkpoint, Signer
from tests.audit.evidence import key
from tests.oversight.support import reader_token, words
from tests.support.application import as_wsgi
from tests.support.console import intruder


@pytest.fixture
def server(console):
    """The console in this process, on a real socket."""

    class Handler(WSGIRequestHandler):
        def log_message(self, *_):
            pass

    with make_server("127.0.0.1", 0, as_wsgi, handler_class=Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state"


@pytest.fixture
def look(server, state):
    url = f"http://localhost:{server.server_port}/"
    return lambda *more, key=None: witness.main(
        [url, "--key", str(key or keys.log_signer().verifier_key), "--state", str(state), *(more or ["--once"])]
    )


def test_it_follows_a_growing_log_and_reports_to_the_console(console, agent, look, state, monkeypatch):
    assert look() == look() == 0
    agent.propose()
    monkeypatch.setenv(witness.TOKEN_VARIABLE, reader_token(console, "witness", "Branch office"))
    assert look() == 0
    assert state.read_text() == checkpoints.newest()
    size = Checkpoint.open(state.read_text(), key()).size
    assert f"{size} entries seen Branch office" in words(console.compliance.page("/timeline/health"))


@pytest.mark.parametrize(("more", "cause"), [(1, "Rollback"), (0, "Fork"), (-3, "Fork")])
def test_it_raises_an_alarm_that_stands_and_keeps_both_checkpoints(look, state, capsys, more, cause):
    now = Checkpoint.open(checkpoints.advance(), key())
    state.write_text(held := keys.log_signer().sign(str(Checkpoint(now.origin, now.size + more, bytes(32)))))
    assert look("--every", "0.01") == witness.ALARM
    assert f"ALARM. {cause}" in capsys.readouterr().err
    assert (state.read_text(), state.with_suffix(".alarm").read_text()) == (held, checkpoints.newest())
    state.unlink()
    assert look() == witness.ALARM


def test_another_key_is_an_alarm(look):
    assert look(key=Signer(key().name, bytes(32)).verifier_key) == witness.ALARM


def test_a_console_that_was_cut_back_is_an_alarm(look):
    assert look() == 0
    with intruder("audit_leaf") as cursor:
        cursor.execute("DELETE FROM audit_leaf WHERE index > 3")
    assert look() == witness.ALARM


def test_silence_is_not_an_alarm_and_is_not_borne_for_ever(look, server):
    server.set_app(lambda _, start: start("503 Service Unavailable", []) and [b""])
    assert look() == look("--every", "0.01", "--patience", "0.03") == witness.UNREACHABLE


def test_after_a_rotation_it_holds_the_log_to_what_the_former_key_signed(agent, look, state):
    former, now = Signer(key().name, bytes(32)), Checkpoint.open(checkpoints.advance(), key())
    options = ("--once", "--former-key", str(former.verifier_key))
    state.write_text(former.sign(str(now)))
    agent.propose()
    with pytest.raises(SystemExit):
        look()
    assert look(*options) == look(*options) == look() == 0
    state.write_text(former.sign(str(Checkpoint(now.origin, now.size, bytes(32)))))
    assert look(*options) == witness.ALARM
