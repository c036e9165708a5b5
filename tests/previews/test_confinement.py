"""Each attempt is on this test's own files, listeners and process. It works unconfined, and fails confined."""

import socket
import subprocess
import sys
from pathlib import Path

import pytest
from django.conf import settings

from approvals.core import confinement
from approvals.site import doctor
from tests.previews.test_previews import INVOICE, attach, render_due

ATTEMPTS = {
    "read a key": "open({key!r}).read()",
    "list the data folder": "os.listdir({folder!r})",
    "write a file": "open({folder!r} + '/new', 'x')",
    "change a mode": "os.chmod({key!r}, 0o644)",
    "truncate a key": "os.truncate({key!r}, 0)",
    "read another's environment": "open('/proc/{pid}/environ').read()",
    "read another's command": "open('/proc/{pid}/cmdline').read()",
    "signal another": "os.kill({pid}, 0)",
    "connect by TCP": "socket.socket().connect({tcp!r})",
    "send by UDP": "socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', {udp!r})",
    "connect to a socket file": "socket.socket(socket.AF_UNIX).connect({unix!r})",
    "start a process": "os.fork() or os._exit(0)",
}


@pytest.fixture
def targets(tmp_path, monkeypatch):
    monkeypatch.setattr(settings, "DATA_DIR", folder := tmp_path / "data")
    folder.mkdir()
    (key := folder / "key").write_text("secret")
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        socket.create_server(str(tmp_path / "s"), family=socket.AF_UNIX) as unix,
        subprocess.Popen(["cat"], stdin=subprocess.PIPE, env={"PASSWORD": "secret"}) as other,
    ):
        udp.bind(("127.0.0.1", 0))
        addresses = {"tcp": tcp.getsockname(), "udp": udp.getsockname(), "unix": unix.getsockname()}
        yield {"key": str(key), "folder": str(folder), "pid": other.pid, **addresses}


def test_a_confined_script_reaches_no_secret_process_or_socket(targets, tmp_path):
    lines = ["import os, socket"]
    for name, attempt in ATTEMPTS.items():
        lines.append(f"try: {attempt.format(**targets)}\nexcept PermissionError: print({name!r}, flush=True)")
    (script := tmp_path / "script.py").write_text("\n".join(lines))

    assert confinement.run(script).decode().splitlines() == list(ATTEMPTS)
    assert subprocess.check_output([sys.executable, script]) == b""


def test_it_gets_its_input_and_no_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("PASSWORD", "secret")
    (script := tmp_path / "script.py").write_text("import os; print(input(), os.environ.get('PASSWORD'))")
    assert confinement.run(script, b"hello") == b"hello None\n"


def test_output_past_the_limit_is_a_failure(tmp_path):
    (script := tmp_path / "script.py").write_text("print('x' * 2000, flush=True)")
    with pytest.raises(confinement.Failed):
        confinement.run(script, max_output=1000)


def test_the_data_folder_is_never_made_readable(targets, tmp_path):
    with pytest.raises(confinement.Unavailable, match="overlaps the data folder"):
        confinement.run(tmp_path / "script.py", readable=[tmp_path])


def test_without_landlock_there_is_no_preview_and_the_doctor_says_why(agent, reviewer, tmp_path, monkeypatch):
    def advice():
        return next(advice for _, subject, advice in doctor.examine() if subject == "previews")

    assert advice() == ""
    # The kernel then answers as one that was built without Landlock does.
    (old_kernel := tmp_path / "child.py").write_text(
        "import errno, pyseccomp as s\ncalls = s.SyscallFilter(s.ALLOW)\n"
        "calls.add_rule(s.ERRNO(errno.ENOSYS), 'landlock_create_ruleset')\ncalls.load()\n"
        + Path(confinement.child.__file__).read_text()
    )
    monkeypatch.setattr(confinement.child, "__file__", str(old_kernel))
    proposal = attach(agent, INVOICE)
    render_due()
    assert "No preview" in reviewer.page(proposal)
    assert "needs Landlock" in advice()
