import os
import shutil
import signal
import stat
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import environ
import psutil
import psycopg
import pytest
from pgmq.base import PGMQConfig
from psycopg.conninfo import make_conninfo

from approvals.demo.postgres import PostgresError, PrivatePostgres
from approvals.demo.programs import postgres_bin

PARENT = """
import pathlib, sys, time
from approvals.demo.postgres import PrivatePostgres
server = PrivatePostgres(pathlib.Path(sys.argv[1]), durable=False)
server.start()
print(server.process.pid, flush=True)
time.sleep(120)
"""


def query(server, sql):
    with psycopg.connect(server.url, autocommit=True) as connection:
        cursor = connection.execute(sql)
        return cursor.fetchone()[0] if cursor.description else None


def host(server):
    return Path(psycopg.conninfo.conninfo_to_dict(server.url)["host"])


def ends(process):
    deadline = time.monotonic() + 20
    with suppress(psutil.NoSuchProcess):
        while process.status() != psutil.STATUS_ZOMBIE:
            if time.monotonic() > deadline:
                return False
            time.sleep(0.02)
    return True


@pytest.fixture
def make(tmp_path):
    servers = []

    def make(name="db", durable=False):
        servers.append(PrivatePostgres(tmp_path / name, durable=durable))
        return servers[-1]

    yield make
    for server in servers:
        server.stop()
        if host(server).is_symlink():
            host(server).unlink()


@pytest.fixture
def server(make):
    server = make()
    server.start()
    query(server, "CREATE TABLE kept AS SELECT 42 AS answer")
    return server


def test_it_is_a_private_unprivileged_child(server, tmp_path):
    process = psutil.Process(server.process.pid)
    assert process.ppid() == os.getpid()
    assert os.getpgid(process.pid) == os.getpgrp()
    assert 0 not in process.uids()
    assert query(server, "SHOW listen_addresses") == ""
    assert query(server, "SELECT upper('é')") == "É"
    assert {stat.S_IMODE(folder.stat().st_mode) for folder in (tmp_path, server.directory)} == {0o700}


@pytest.mark.parametrize(("durable", "fsync"), [(True, "on"), (False, "off")])
def test_only_tests_go_without_fsync(make, durable, fsync):
    server = make(durable=durable)
    server.start()
    assert query(server, "SHOW fsync") == fsync


@pytest.mark.parametrize("name", ["a b+", "é, 'x' & 100%", "/".join(["long name " * 20] * 3)], ids=range(3))
def test_any_path_gives_a_lasting_url(make, name):
    first = make(name)
    first.start()
    first.stop()
    second = make(name)
    second.start()
    assert second.url == first.url
    config = environ.Env.db_url_config(second.url)
    with psycopg.connect(dbname=config["NAME"], user=config["USER"], **config["OPTIONS"]) as connection:
        assert connection.info.dbname == "countersign"
    with psycopg.connect(PGMQConfig(conn_string=make_conninfo(second.url, port=5432)).dsn) as connection:
        assert connection.info.dbname == "countersign"


def test_a_short_name_that_points_elsewhere_is_given_up(make, tmp_path):
    first = make("x" * 100)
    host(first).unlink()
    assert make("x" * 100).url == first.url
    host(first).unlink()
    host(first).symlink_to(tmp_path)
    second = make("x" * 100)
    assert host(second).resolve() == second.directory / "data"


def test_a_reused_process_id_is_left_alone(server):
    server.process.kill()
    server.process.wait()
    data = server.directory / "data"
    # PostgreSQL itself sees through the process id only when it belongs to another user.
    with subprocess.Popen(["sleep", "120"], user=data.stat().st_uid) as stranger:
        try:
            for file in (data / "postmaster.pid", data / ".s.PGSQL.5432.lock"):
                file.write_text(file.read_text().replace(str(server.process.pid), str(stranger.pid), 1))
            server.start()
            assert query(server, "TABLE kept") == 42
            assert stranger.poll() is None
        finally:
            stranger.kill()


def test_an_orphan_is_stopped(server, make):
    successor = make()
    successor.start()
    assert server.process.wait(5) == 0
    assert query(successor, "TABLE kept") == 42


@pytest.mark.parametrize(
    ("send", "number"), [(os.kill, signal.SIGKILL), (os.killpg, signal.SIGKILL), (os.killpg, signal.SIGINT)]
)
def test_it_ends_with_its_parent_and_carries_on(server, send, number):
    server.stop()
    command = [sys.executable, "-c", PARENT, server.directory]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as parent:
        try:
            postmaster = psutil.Process(int(parent.stdout.readline()))
            query(server, "UPDATE kept SET answer = 43")
            send(parent.pid, number)
            assert ends(postmaster)
        finally:
            parent.kill()
    server.start()
    assert query(server, "TABLE kept") == 43


def test_an_interrupted_first_start_recovers(make):
    server = make()
    with subprocess.Popen([sys.executable, "-c", PARENT, server.directory], start_new_session=True) as parent:
        while parent.poll() is None and not list(server.directory.glob("*/PG_VERSION")):
            time.sleep(0.005)
        os.killpg(parent.pid, signal.SIGKILL)
    server.start()
    assert query(server, "SELECT current_database()") == "countersign"


def test_a_copy_of_the_folder_starts(server, make, tmp_path):
    server.stop()
    shutil.copytree(server.directory, tmp_path / "copy", symlinks=True)
    copy = make("copy")
    copy.start()
    assert query(copy, "TABLE kept") == 42


def test_a_failure_gives_the_servers_own_words(server):
    server.stop()
    with (server.directory / "data/postgresql.conf").open("a") as file:
        file.write("no_such_setting = 1\n")
    with pytest.raises(PostgresError, match=r"unrecognized .*no_such_setting"):
        server.start()


def test_a_cluster_needs_its_own_version(server, monkeypatch):
    server.stop()
    (server.directory / "data/PG_VERSION").write_text("99\n")
    monkeypatch.setenv("COUNTERSIGN_POSTGRES_BIN", str(postgres_bin()))
    with pytest.raises(PostgresError, match="of PostgreSQL 99"):
        server.start()
