"""Two web processes and two workers behind nginx with TLS, as a role that cannot alter the log."""

import json
import os
import shutil
import signal
import ssl
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx
import kombu
import psycopg
import pytest

from approvals.demo import config
from approvals.site import data_folder
from tests.conftest import POSTGRES
from tests.operations.support import countersign, running
from tests.support.clients import Agent, Person, ok, transfer
from tests.support.console import SECRET
from tests.support.demo import eventually, free_port

pytestmark = pytest.mark.cluster
SITE = Path(__file__).parents[2] / "deploy/nginx.conf"


@contextmanager
def program(name, *arguments, **environment):
    assert shutil.which(name), f"This test needs {name} on the PATH."
    environment = os.environ | {name: str(value) for name, value in environment.items()}
    with subprocess.Popen([name, *map(str, arguments)], env=environment, stdout=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.terminate()
            process.send_signal(signal.SIGCONT)


def stop(*processes):
    for process in processes:
        process.terminate()
        process.wait()


def redis(directory, port):
    return program("redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "", "--dir", directory)


@contextmanager
def rabbitmq(directory, port):
    settings = {
        "HOME": directory,
        "RUNNING_UNDER_SYSTEMD": "true",  # so that the script becomes the server, and signals reach it
        "ERL_EPMD_PORT": free_port(),
        "RABBITMQ_NODENAME": "countersign@localhost",
        "RABBITMQ_NODE_IP_ADDRESS": "127.0.0.1",
        "RABBITMQ_NODE_PORT": port,
        "RABBITMQ_DIST_PORT": free_port(),
        "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": "-kernel inet_dist_use_interface {127,0,0,1}",
        "RABBITMQ_MNESIA_BASE": directory / "rabbitmq",
        "RABBITMQ_LOG_BASE": directory,
        "RABBITMQ_ENABLED_PLUGINS_FILE": directory / "plugins",
    }
    with program("epmd", "-address", "127.0.0.1", **settings), program("rabbitmq-server", **settings) as server:
        with kombu.Connection(f"amqp://127.0.0.1:{port}") as connection:  # it takes seconds to start
            connection.ensure_connection(interval_start=0.5, interval_step=0, timeout=60)
        yield server


BROKERS = {"redis": (redis, "redis"), "rabbitmq": (rabbitmq, "amqp"), "postgres": (redis, None)}


def nginx(directory, port, web_ports):
    certify = "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=DNS:localhost"
    subprocess.run(
        ["openssl", *certify.split(), "-keyout", "key.pem", "-out", "certificate.pem"], cwd=directory, check=True
    )
    site = SITE.read_text()
    for shipped, here in {
        ":8001": f":{web_ports[0]}",
        ":8002": f":{web_ports[1]}",
        "listen 443": f"listen 127.0.0.1:{port}",
        "approvals.example.org": "localhost",
        "/etc/countersign/tls": str(directory),
        "/var/log/nginx": str(directory),
    }.items():
        site = site.replace(shipped, here)
    paths = "".join(f"{kind}_temp_path {directory};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    user = "user root;" * (os.geteuid() == 0)  # some builds would look for a group that is not there
    main = f"{user} daemon off; master_process off; pid {directory}/pid;"
    main += f"events {{}} http {{ access_log off; {paths}\n{site} }}"
    (directory / "nginx.conf").write_text(main)
    return program("nginx", "-e", "stderr", "-c", directory / "nginx.conf")


@pytest.mark.parametrize("broker", BROKERS)
def test_a_rolling_restart_and_a_lost_broker_lose_nothing(broker, tmp_path, maintenance, target):
    start_broker, scheme = BROKERS[broker]
    port, broker_port, *web_ports = (free_port() for _ in range(4))
    owner, role, data = f"owner_{broker}", f"console_{broker}", tmp_path / "data"
    for statement in (f"ROLE {owner} LOGIN", f"ROLE {role} LOGIN", f"DATABASE {broker}_cluster OWNER {owner}"):
        maintenance.execute(f"CREATE {statement}")
    url = POSTGRES.url.replace("countersign@/countersign", f"{{}}@/{broker}_cluster").format
    settings = {
        "COUNTERSIGN_DATA_DIR": str(data),
        "COUNTERSIGN_ORIGIN": (origin := f"https://localhost:{port}"),
        "CELERY_BROKER_URL": f"{scheme}://127.0.0.1:{broker_port}" if scheme else "",
        "DATABASE_URL": url(role),
    }
    as_owner = settings | {"DATABASE_URL": url(owner)}
    config.take_folder(data).close()
    config.write_settings(data, port=port, sandbox="", database_url=url(owner))
    data_folder.write_private(data / "executors.yaml", json.dumps({"bank": {"url": target.url, "secret": SECRET}}))
    entrance = json.loads(countersign("prepare_demo", "--empty", **as_owner).stdout)
    assert not countersign("grant", role, **as_owner).stderr

    with ThreadPoolExecutor() as threads, ExitStack() as stack:
        carrier = stack.enter_context(start_broker(tmp_path, broker_port))
        stack.enter_context(nginx(tmp_path, port, web_ports))
        commands = [*(("serve", f"--port={each}") for each in web_ports), ("worker",), ("worker",)]
        processes = [stack.enter_context(running(*command, **settings)) for command in commands]

        def connect():
            trust = ssl.create_default_context(cafile=tmp_path / "certificate.pem")
            return httpx.Client(base_url=origin, verify=trust, headers={"Origin": origin}, timeout=70, trust_env=False)

        agent, reviewer = Agent(connect(), entrance["agent_token"]), Person(connect())
        ok(reviewer.register(entrance["invitations"]["reviewer-1"]))
        assert "max-age" in reviewer.get("/").headers["Strict-Transport-Security"]
        paid, enough = [], threading.Event()

        def wait_for(proposal):
            return eventually(lambda: agent.outcome(proposal, 60)["status"] == "succeeded", 200)

        def pay():
            reviewer.approve(proposal := agent.propose(transfer("1")))
            paid.append(proposal["id"])
            wait_for(proposal)

        def keep_paying():
            while not enough.wait(0.1):
                pay()

        waiting = threads.submit(wait_for, parked := agent.propose(transfer("1")))
        paying = threads.submit(keep_paying)
        try:
            for process, command in zip(processes[:], commands, strict=True):
                stop(process)
                processes.append(stack.enter_context(running(*command, **settings)))
        finally:
            enough.set()
        paying.result()
        assert not waiting.done()
        reviewer.approve(parked)
        waiting.result()

        def broker_is_up():
            token = {"Authorization": f"Bearer {data_folder.read_secret(data, 'metrics')}"}
            scraped = httpx.get(f"http://localhost:{web_ports[0]}/metrics", headers=token, trust_env=False, timeout=20)
            return "countersign_broker_up 1.0" in scraped.raise_for_status().text

        assert broker_is_up()
        for fail in (signal.SIGSTOP, signal.SIGKILL):  # first it hangs, then it is gone
            carrier.send_signal(fail)
            pay()
            ok(reviewer.get("/readyz"))
            assert broker_is_up() == (not scheme)
        assert ("warning broker" in countersign("doctor", **settings).stdout) == bool(scheme)
        carrier.wait()
        stack.enter_context(start_broker(tmp_path, broker_port))
        pay()
        assert broker_is_up()
        with psycopg.connect(url(owner), autocommit=True) as database:  # scheduled tasks have caught up
            logged = database.execute("SELECT count(*) FROM audit_entry").fetchone()
            eventually(lambda: database.execute("SELECT size FROM oversight_progress").fetchone() >= logged, 60)
        assert all(process.poll() is None for process in processes[4:])
        assert len(paid) > 4
        assert len(target.orders) == len(paid) + 1

        doctor = countersign("doctor", **settings)
        assert doctor.returncode == 0, doctor.stdout
        assert {"ok      https", "ok      database role", "ok      broker"} <= set(doctor.stdout.splitlines())
        assert not countersign("backup", tmp_path / "backup.tar", **settings).stderr
        assert countersign("verify_log", **settings).returncode == 0
        assert (
            entrance["invitations"]["reviewer-1"].rpartition("/")[2] not in (tmp_path / "countersign.log").read_text()
        )

        stop(*processes[6:])
        if scheme:  # workers look for work anyway, so all of the above would pass with a broker that carried nothing
            with kombu.Connection(settings["CELERY_BROKER_URL"]) as connection:
                queue = connection.SimpleQueue("countersign")
                queue.clear()
                reviewer.approve(agent.propose(transfer("1")))
                assert queue.get(timeout=10).headers["task"] == "countersign.wake"

        stop(*processes[4:6])
        assert agent.send(transfer()).headers["Retry-After"] == "2"
