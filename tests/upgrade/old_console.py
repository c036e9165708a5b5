"""The console that make_fixture.py had the release at bcb45f9 make, and what it takes to run it again."""

import json
import subprocess
import tarfile
import time
from datetime import datetime, timedelta
from pathlib import Path

import psycopg
import yaml
from cryptography.hazmat.primitives.asymmetric import ec

from approvals.demo.postgres import PrivatePostgres
from audit.proof.canonical import from_b64url
from countersign.testing.passkey import Passkey
from tests.support.clients import Person, ok
from tests.support.demo import free_port

FIXTURE = Path(__file__).with_name("bcb45f9")
MANIFEST = json.loads((FIXTURE / "manifest.json").read_text())
PROPOSALS = MANIFEST["proposals"]


def clock():
    """The environment of processes that start 15 minutes after the fixture was made, so that it never expires."""
    start = datetime.fromisoformat(MANIFEST["made_at"]) + timedelta(minutes=15)
    offset = start.timestamp() - time.time()
    return {"PYTHONPATH": f"{Path(__file__).with_name('clock')}:{FIXTURE.parents[2]}", "TEST_CLOCK_OFFSET": str(offset)}


def extract(name, folder):
    with tarfile.open(FIXTURE / name) as archive:
        archive.extractall(folder, filter="data")


def unpack_demo(folder):
    """The folder as the old demo left it, but for the bank's port, which may be taken here."""
    extract("data-folder.tar.gz", folder)
    settings = folder / "console.env"
    settings.write_text(settings.read_text().replace("FOLDER", str(folder)))
    (folder / "bank.port").write_text(f"{free_port()}\n")
    postgres = PrivatePostgres(folder / "postgres", durable=False)
    postgres.start()
    try:
        subprocess.run(["pg_restore", "-1", f"--dbname={postgres.url}", FIXTURE / "database.dump"], check=True)
    finally:
        postgres.stop()


def database_url(folder):
    return PrivatePostgres(folder / "postgres").url


def query(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else []


def point_at_bank(folder, url):
    executors = yaml.safe_load((folder / "executors.yaml").read_text())
    executors["bank"]["url"] = f"{url}/payments"
    (folder / "executors.yaml").write_text(yaml.safe_dump(executors))


def sign_in(http, handle):
    """With the passkey that this person enrolled under the old release."""
    stored = MANIFEST["people"][handle]
    passkey = Passkey(str(http.base_url).rstrip("/"))
    passkey.raw_id, passkey.user_handle = from_b64url(stored["credential_id"]), stored["user_handle"]
    passkey.key = ec.derive_private_key(int(stored["private_key"], 16), ec.SECP256R1())
    person = Person(http, passkey)
    ok(person.sign_in())
    return person
