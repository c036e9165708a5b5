"""The fault run on two web servers and two workers, each in a network namespace with a data folder of its own."""

import itertools
import json
import os
import random
import shutil
import socket
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial

import httpx
import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict

from approvals.demo import config
from approvals.demo.postgres_folder import PORT
from approvals.site import data_folder
from tests.conftest import POSTGRES
from tests.operations.support import countersign
from tests.support import seaweed
from tests.support.clients import Agent, Person, ok, transfer
from tests.support.console import SECRET
from tests.support.demo import COMMAND, eventually
from tests.support.machines import Link, Machine, connect

pytestmark = pytest.mark.cluster
_DATABASE, _BROKER, _WEB = 5432, 6379, 8000
_GROUP = 10


class Node:
    def __init__(self, machine, command, environment, links):
        self.machine, self.command, self.environment, self.links = machine, command, environment, links

    def start(self):
        self.process = self.machine.start([*COMMAND, self.command], env=self.environment, stdout=subprocess.PIPE)

    def wait_until_ready(self):
        assert self.process.stdout.readline()

    def kill(self):
        self.process.kill()
        self.process.wait()


class Cluster:
    """The target does not deduplicate, and has never heard of an order when it is asked: each that it gets is paid."""

    def __init__(self, exits, directory, target):
        self.target, self.first_folder = target, directory / "first"
        (directory / "seaweed").mkdir()
        store = exits.enter_context(seaweed.running(directory / "seaweed"))
        broker = exits.enter_context(Machine())
        broker.start(["redis-server", "--save", "", "--dir", directory], stdout=subprocess.DEVNULL)
        self.url = POSTGRES.url.replace("@/countersign", "@/machines")
        self.bucket = seaweed.environment(store.new_address())
        self.balancer = Link(socket.socket(), 0, lambda: next(turns).machine.connect(_WEB))
        exits.callback(self.balancer.close)
        self.origin = f"http://localhost:{self.balancer.port}"
        self.set_up()
        postgres = f"{conninfo_to_dict(self.url)['host']}/.s.PGSQL.{PORT}"
        services = {
            "database": (_DATABASE, lambda: connect(socket.socket(socket.AF_UNIX), postgres)),
            "broker": (_BROKER, partial(broker.connect, _BROKER)),
            "store": (store.link.port, store.dial),
            "bank": (port := httpx.URL(target.url).port, partial(socket.create_connection, ("127.0.0.1", port))),
        }
        self.nodes = []
        for number, command in enumerate(["serve", "serve", "worker", "worker"]):
            machine, folder = exits.enter_context(Machine()), directory / f"machine-{number}"
            shutil.copytree(self.first_folder / "secrets", folder / "secrets")
            settings = {
                "COUNTERSIGN_DATA_DIR": str(folder),
                "COUNTERSIGN_ORIGIN": self.origin,
                "DATABASE_URL": f"postgresql://countersign@127.0.0.1:{_DATABASE}/machines",
                "CELERY_BROKER_URL": f"redis://127.0.0.1:{_BROKER}",
            }
            if command == "worker":
                bank = {"url": target.url, "secret": SECRET, "timeout": "2s"}
                data_folder.write_private(folder / "executors.yaml", json.dumps({"bank": bank}))
            links = {
                name: machine.link(*each) for name, each in services.items() if name != "bank" or command == "worker"
            }
            self.nodes.append(Node(machine, command, os.environ | settings | self.bucket, links))
        self.web, self.workers = self.nodes[:2], self.nodes[2:]
        turns = itertools.cycle(self.web)

    def set_up(self):
        """On one machine, with the state in its data folder, which is then moved."""
        config.take_folder(self.first_folder).close()
        config.write_settings(self.first_folder, port=self.balancer.port, sandbox="", database_url=self.url)
        self.entrance = json.loads(self.run("prepare_demo", "--empty", with_bucket=False))
        self.run("move_state")

    def run(self, *arguments, with_bucket=True):
        bucket = self.bucket if with_bucket else {}
        console = {
            "COUNTERSIGN_DATA_DIR": self.first_folder,
            "COUNTERSIGN_ORIGIN": self.origin,
            "DATABASE_URL": self.url,
        }
        done = countersign(*arguments, **console, **bucket)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def start(self):
        for step in (Node.start, Node.wait_until_ready):
            for node in self.nodes:
                step(node)

    def client(self):
        return httpx.Client(base_url=self.origin, headers={"Connection": "close"}, timeout=40, trust_env=False)

    def statuses(self):
        return dict(self.sql("SELECT id, status FROM proposals_proposal WHERE executor = 'bank'"))

    def sql(self, statement):
        with psycopg.connect(self.url, autocommit=True) as connection:
            return connection.execute(statement).fetchall()

    def paid(self):
        return Counter(httpx.Headers(headers)["Idempotency-Key"].strip('"') for headers, _ in self.target.orders)

    def wait_until_quiet(self):
        eventually(lambda: time.sleep(0.5) or not {"authorized", "executing"} & set(self.statuses().values()), 180)


def persistently(call):
    def answered():
        with suppress(httpx.TransportError):
            if (response := call()).status_code != 503:
                return [response]
        time.sleep(0.3)
        return None

    return eventually(answered, 120)[0]


def approve(person, proposals):
    """A second try is refused if the first arrived and its answer did not."""

    def sign():
        if not (begun := person.begin("approve", *proposals)).is_success:
            return begun
        credential = person.passkey.get(begun.json()["options"])
        return person.finish({"statement": begun.json()["statement"], "credential": credential})

    assert (response := persistently(sign)).status_code < 500, response.text


def do_harm(cluster, chance):
    cuts = [
        (cluster.workers, "store"),
        (cluster.web, "store"),
        (cluster.workers, "database"),
        (cluster.nodes, "broker"),
    ]
    for number, (nodes, service) in enumerate(cuts * 2):
        link = chance.choice(nodes).links[service]
        time.sleep(chance.uniform(0.5, 1.5))
        link.cut()
        time.sleep(5)
        link.mend()
        time.sleep(chance.uniform(0.5, 1.5))
        if number % 2:
            (node := cluster.nodes[-1 - number // 2]).kill()
            node.start()
            node.wait_until_ready()


def test_kills_partitions_and_a_restore_pay_nothing_twice(maintenance, tmp_path, target):
    maintenance.execute("CREATE DATABASE machines")
    with ExitStack() as exits:
        cluster = Cluster(exits, tmp_path, target)
        cluster.start()
        agent = Agent(cluster.client(), cluster.entrance["agent_token"])
        people = {name: Person(cluster.client()) for name in ("reviewer-1", "admin-1", "admin-2")}
        for name, person in people.items():
            ok(person.register(cluster.entrance["invitations"][name]))
        reviewer, admin, other_admin = people.values()
        numbers, acknowledged, signed = itertools.count(), set(), set()

        def propose(count):
            bodies = {f"transfer-{next(numbers)}": transfer("1") for _ in range(count)}
            proposals = [
                persistently(partial(agent.send, body, key)).raise_for_status().json() for key, body in bodies.items()
            ]
            acknowledged.update(each["id"] for each in proposals)
            return proposals

        def sign(proposals):
            signed.update(each["id"] for each in proposals)
            approve(reviewer, proposals)

        def freezes():
            return [id for (id,) in cluster.sql("SELECT id FROM identity_freeze WHERE lifted_at IS NULL")]

        def lift_freeze(freeze):
            page = eventually(
                lambda: admin.ask("lift_freeze", freeze=freeze).headers.get("HX-Redirect") or time.sleep(1), 90
            )
            [row] = cluster.sql(f"SELECT id, fingerprint, assessment FROM proposals_proposal WHERE id = '{page[-32:]}'")
            approve(other_admin, [dict(zip(("id", "fingerprint", "assessment"), row, strict=True))])
            eventually(lambda: freeze not in freezes(), 60)

        # Kills and partitions, under load. One in each group is never signed.
        with ThreadPoolExecutor(1) as threads:
            harm = threads.submit(do_harm, cluster, random.Random(1))
            while not harm.done():
                sign(propose(_GROUP)[1:])
                time.sleep(1)
            harm.result()
        cluster.wait_until_quiet()
        statuses, paid = cluster.statuses(), cluster.paid()
        print("After kills and partitions:", Counter(statuses.values()), paid.total(), "paid")
        assert acknowledged == statuses.keys()
        assert set(paid.values()) == {1}
        assert paid.keys() <= signed
        assert {statuses[id] for id in signed} <= {"succeeded", "indeterminate"}
        assert {id for id in signed if statuses[id] == "succeeded"} <= paid.keys()
        assert not cluster.sql("SELECT subject, cause FROM audit_alarm")

        # Workers without the store send nothing, and a web server without it still freezes.
        for node in cluster.workers:
            node.links["store"].cut()
        sign(held := propose(20))
        time.sleep(6)
        for node in cluster.web:
            node.links["store"].cut()
        assert admin.ask("freeze", reason="The store is silent").status_code == 200
        assert {cluster.statuses()[each["id"]] for each in held} == {"authorized"}
        assert not cluster.paid().keys() & {each["id"] for each in held}
        for node in cluster.nodes:
            node.links["store"].mend()
        time.sleep(5)
        for node in cluster.workers:
            node.kill()
        assert not cluster.sql("SELECT subject, cause FROM audit_alarm")

        # A backup in which 20 wait to be sent and 20 to be signed. All are paid, and then it is restored.
        unsigned = propose(20)
        cluster.run("backup", tmp_path / "backup.tar")
        for step in (Node.start, Node.wait_until_ready):
            for node in cluster.workers:
                step(node)
        lift_freeze(*freezes())
        sign(unsigned)
        cluster.wait_until_quiet()
        again = {each["id"] for each in (*held, *unsigned)}
        assert again <= cluster.paid().keys()
        for node in cluster.nodes:
            node.kill()
        maintenance.execute("DROP DATABASE machines WITH (FORCE)")
        maintenance.execute("CREATE DATABASE machines")
        cluster.run("restore", tmp_path / "backup.tar")
        cluster.start()
        eventually(lambda: cluster.sql("SELECT 1 FROM identity_freeze WHERE after_restore"), 60)
        for freeze in freezes():
            lift_freeze(freeze)
        sign([agent.read(each) for each in unsigned])
        sign(fresh := propose(5))
        cluster.wait_until_quiet()
        statuses, paid = cluster.statuses(), cluster.paid()
        print("After the restore:", Counter(statuses.values()), paid.total(), "paid")
        assert {statuses[id] for id in again} == {"indeterminate"}
        assert {statuses[each["id"]] for each in fresh} == {"succeeded"}
        assert set(paid.values()) == {1}
        assert paid.keys() <= signed
        assert acknowledged == statuses.keys()
        cluster.run("verify_log")
