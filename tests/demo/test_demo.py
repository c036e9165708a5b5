import json
import re
import shutil
import signal
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import psutil
import psycopg
import pytest

from tests.conftest import POSTGRES
from tests.support.clients import transfer
from tests.support.demo import COMMAND, ENVIRONMENT, Demo, eventually, free_port
from tests.support.target import HANG, SUCCEEDED


def running(processes):
    return [process for process in processes if process.is_running() and process.status() != psutil.STATUS_ZOMBIE]


def test_a_second_start_and_a_busy_port_get_a_clear_message(demo, tmp_path):
    again = demo.run("demo", f"--data-dir={demo.directory}", f"--port={free_port()}")
    assert (again.returncode, again.stdout) == (1, "")
    assert "already running" in again.stderr

    busy = demo.run("demo", f"--data-dir={tmp_path}", f"--port={demo.port}")
    assert busy.returncode == 1
    assert f"Port {demo.port} is not free" in busy.stderr


@pytest.mark.parametrize("part", ["postgres", "worker", "sandbox_bank"])
def test_a_waiting_agent_hears_the_result_although_a_part_was_killed(demo, part):
    reviewer, proposal = demo.person(), demo.agent.propose(transfer("1.00"))
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(demo.agent.outcome, proposal, 60)
        assert demo.agent.read(proposal, wait=0.3)["status"] == "proposal"
        killed = demo.child(part)
        family = [killed, *killed.children()]
        killed.kill()
        eventually(lambda: not running(family) and reviewer.get("/healthz").status_code == 200)
        reviewer.approve(proposal)
        assert waiting.result()["status"] == "succeeded"
    assert len(demo.payments(proposal)) == 1


def test_it_carries_on_after_kill_9_and_stops_everything_on_a_signal(tmp_path):
    with Demo(tmp_path, "--empty") as demo:
        reviewer, proposal, entrance = demo.person(), demo.agent.propose(), demo.entrance
        family = psutil.Process(demo.process.pid).children(recursive=True)
        demo.process.kill()
        demo.process.wait()

        demo.start()
        assert (demo.entrance, running(family)) == (entrance, [])
        reviewer.approve(proposal)
        assert demo.agent.outcome(proposal)["status"] == "succeeded"

        family = psutil.Process(demo.process.pid).children(recursive=True)
        demo.process.send_signal(signal.SIGINT)
        assert (demo.process.wait(30), demo.process.stdout.read(), running(family)) == (0, b"", [])


def test_a_worker_killed_after_the_target_has_acted_pays_once(tmp_path, target):
    target.on_order, target.on_look_up = HANG, SUCCEEDED
    (tmp_path / "executors.yaml").write_text("bank: {timeout: 4s}")
    with Demo(tmp_path, "--empty", f"--bank={target.url}") as demo:
        proposal = demo.agent.propose()
        demo.person().approve(proposal)
        eventually(lambda: target.orders)
        demo.child("worker").kill()

        eventually(lambda: demo.agent.outcome(proposal, 60)["status"] == "succeeded", 60)
        assert len(target.orders) == 1
        assert "The worker stopped during the call" in demo.person().page(proposal)


def test_it_uses_a_database_that_is_given_and_wakes_the_worker_through_it(tmp_path, maintenance):
    maintenance.execute("CREATE DATABASE given")
    given = {"DATABASE_URL": POSTGRES.url.replace("/countersign?", "/given?")}
    with (
        Demo(tmp_path / "first", environment=given) as demo,
        psycopg.connect(given["DATABASE_URL"], autocommit=True) as database,
    ):
        proposal = demo.agent.propose()
        demo.person().approve(proposal)
        assert demo.agent.outcome(proposal)["status"] == "succeeded"
        assert not (demo.directory / "postgres").exists()
        consumed = "SELECT is_called AND NOT EXISTS (SELECT FROM pgmq.q_countersign) FROM pgmq.q_countersign_msg_id_seq"
        eventually(lambda: database.execute(consumed).fetchone()[0])

        demo.environment |= given
        other = demo.run("demo", f"--data-dir={tmp_path / 'second'}", f"--port={free_port()}")
        assert other.returncode == 1
        assert "belongs to another console" in other.stderr


def test_the_wheel_runs_from_elsewhere_and_its_curl_line_works(tmp_path):
    root = Path(__file__).parents[2]
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=root, check=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "installed")
    environment = ENVIRONMENT | {"PYTHONPATH": str(tmp_path / "installed")}
    command = [*COMMAND, "demo", "--data-dir=data", f"--port={(port := free_port())}"]
    with subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            welcome = ""
            while "Ctrl-C" not in welcome:
                welcome += process.stdout.readline() or pytest.fail(welcome)
            invitation = re.search(r"reviewer-1 +(\S+)", welcome)[1]
            assert "Create passkey" in httpx.get(invitation, trust_env=False).text
            assert httpx.get(f"http://localhost:{port}/static/js/passkeys.js", trust_env=False).status_code == 200
            if shutil.which("curl"):
                pasted = re.search(r"^curl .*?}'$", welcome, re.MULTILINE | re.DOTALL)[0]
                assert json.loads(subprocess.check_output(pasted, shell=True))["status"] == "proposal"
        finally:
            process.terminate()
