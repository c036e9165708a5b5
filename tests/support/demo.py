"""A real `countersign demo`, with its own PostgreSQL, web server, Celery worker and bank."""

import json
import os
import random
import re
import socket
import subprocess
import sys
import time

import httpx
import psutil
import psycopg

from tests.support.clients import Agent, Person, ok

COMMAND = [sys.executable, "-m", "approvals.site.cli"]
_NOT_INHERITED = ("DATABASE_URL", "CELERY_BROKER_URL")
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith(_NOT_INHERITED)}


def free_port():
    """One that the system will not hand to an outgoing connection meanwhile."""
    while True:
        try:
            socket.create_server(("127.0.0.1", port := random.SystemRandom().randrange(10_000, 20_000))).close()
        except OSError:
            continue
        return port


def eventually(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it did not come to pass"
        time.sleep(0.05)
    return result


class Demo:
    def __init__(self, directory, *options, environment=None):
        self.directory, self.port = directory, free_port()
        self.command = [*COMMAND, "demo", "--json", f"--data-dir={directory}", f"--port={self.port}", *options]
        self.environment = ENVIRONMENT | (environment or {})
        self._people = {}

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        self.process.terminate()
        self.process.communicate(timeout=30)

    def start(self):
        self.process = subprocess.Popen(self.command, stdout=subprocess.PIPE, env=self.environment)
        self.entrance = json.loads(self.process.stdout.readline())
        self.url = self.entrance["url"]
        self.agent = Agent(self.client(), self.entrance["agent_token"])

    def client(self):
        return httpx.Client(base_url=self.url, timeout=70, limits=httpx.Limits(max_connections=None), trust_env=False)

    def person(self, handle="reviewer-1"):
        if handle not in self._people:
            self._people[handle] = Person(self.client())
            ok(self._people[handle].register(self.entrance["invitations"][handle]))
        return self._people[handle]

    def allow_tools(self, action, *names):
        """Has both administrators allow these tools of a gateway."""
        first, second = self.person("admin-1"), self.person("admin-2")
        digests = re.findall(r'name="(sha256:\w+)" aria-label="Who may call ([^"]+)"', first.page("/admin/gateways"))
        asked = first.submit(f"/admin/gateways/{action}", **{key: "allowed" for key, name in digests if name in names})
        page = asked.headers["HX-Redirect"]
        [[id, fingerprint, assessment]] = self.sql(
            "SELECT id, fingerprint, assessment FROM proposals_proposal WHERE id = %s", page.rpartition("/")[2]
        )
        second.approve({"id": id, "fingerprint": fingerprint, "assessment": assessment})
        eventually(lambda: self.sql("SELECT 1 FROM proposals_proposal WHERE id = %s AND status = 'succeeded'", id))

    def sql(self, statement, *parameters):
        settings = dict(line.split("=", 1) for line in (self.directory / "console.env").read_text().splitlines())
        with psycopg.connect(settings["DATABASE_URL"], autocommit=True) as connection:
            cursor = connection.execute(statement, parameters or None)
            return cursor.fetchall() if cursor.description is not None else []

    def child(self, name):
        children = psutil.Process(self.process.pid).children()
        return next(child for child in children if name in child.cmdline() or child.name() == name)

    @property
    def bank_url(self):
        return f"http://127.0.0.1:{(self.directory / 'bank.port').read_text().strip()}"

    def payments(self, proposal=None):
        payments = httpx.get(f"{self.bank_url}/ledger.json", trust_env=False, timeout=60).json()["payments"]
        return [payment for payment in payments if not proposal or payment["key"] == proposal["id"]]

    def run(self, *command):
        """Another `countersign` command, on this demo's console."""
        environment = self.environment | {"COUNTERSIGN_DATA_DIR": str(self.directory)}
        return subprocess.run([*COMMAND, *command], env=environment, capture_output=True, text=True, timeout=120)
