import html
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


def run_and_approve(demo, script, folder, approvals):
    """Runs shell commands as the demo's agent, while a reviewer approves what they propose."""
    environment = ENVIRONMENT | {
        "PATH": f"{Path(sys.executable).parent}:{ENVIRONMENT['PATH']}",
        "COUNTERSIGN_DATA_DIR": str(demo.directory),
        "COUNTERSIGN_URL": demo.url,
        "COUNTERSIGN_TOKEN": demo.agent.token,
        "VERIFIER_KEY": demo.entrance["verifier_key"],
    }
    waiting = "SELECT id FROM proposals_proposal WHERE status = 'proposal'"
    earlier = set(demo.sql(waiting))
    options = {"cwd": folder, "env": environment, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(["bash", "-c", script], **options) as shell:
        for _ in range(approvals):
            [[id]] = eventually(lambda: set(demo.sql(waiting)) - earlier, 60)
            demo.person().approve(demo.agent.read({"id": id}))
        return shell.communicate(timeout=120)[0]


def test_the_tutorial_leads_from_a_proposal_to_verified_evidence(demo, tmp_path):
    tutorial = (Path(__file__).parents[2] / "docs/tutorial.md").read_text("utf-8")
    output = run_and_approve(demo, "".join(re.findall(r"(?ms)^```sh\n(.*?)^```", tutorial)), tmp_path, approvals=2)
    assert re.search(r'(?s)"status": "proposal".*"succeeded".*Hello, world\n', output), output
    verdicts = re.findall(r"(?m)^(?:NOT )?VERIFIED(?: ONLY IN PART)?", output)
    assert verdicts == ["VERIFIED ONLY IN PART", "NOT VERIFIED", "VERIFIED"], output
    assert len(demo.payments(json.loads((tmp_path / "proposal.json").read_text()))) == 1


def test_the_snippets_that_come_with_a_token_run_as_they_are_pasted(demo, tmp_path):
    [[agent]] = demo.sql("SELECT id FROM identity_agent WHERE name = 'payables-agent'")
    page = demo.person("admin-1").submit("/admin/tokens", agent=agent).text
    snippets = {name: html.unescape(text) for name, text in re.findall(r'(?s)id="snippet-(\w+)">(.*?)</pre>', page)}
    id = re.search(r"/proposals/(\w+)", page)[1]
    [row] = demo.sql("SELECT id, fingerprint, assessment FROM proposals_proposal WHERE id = %s", id)
    demo.person("admin-2").approve(dict(zip(("id", "fingerprint", "assessment"), row, strict=True)))
    eventually(lambda: demo.sql("SELECT 1 FROM proposals_proposal WHERE id = %s AND status = 'succeeded'", id))

    assert '"greet' in run_and_approve(demo, f"{snippets['environment']}\n{snippets['curl']}", tmp_path, approvals=1)
    (tmp_path / "greet.py").write_text(snippets["python"].replace("world", "Ada"))
    assert run_and_approve(demo, f"{snippets['environment']}\npython greet.py", tmp_path, approvals=1) == "Hello, Ada\n"
    settings = json.loads(snippets["mcp"])["mcpServers"]["countersign"]["env"]
    assert snippets["environment"].split("\n") == [f"export {name}={value}" for name, value in settings.items()]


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
