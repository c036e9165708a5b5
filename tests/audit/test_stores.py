"""What every state store must do. The bucket is a real SeaweedFS, and each BucketStore stands for another machine."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from audit.alarms import Tampered, take_pending
from audit.stores import StoreUnavailable, bucket_table
from audit.stores.base import WriteConflict
from audit.stores.bucket import BucketStore
from audit.stores.folder import FolderStore
from audit.stores.s3 import Bucket
from tests.support.demo import eventually

on_a_bucket = pytest.mark.parametrize("kind", [pytest.param("bucket", marks=pytest.mark.cluster)])
on_both = pytest.mark.parametrize("kind", ["folder", pytest.param("bucket", marks=pytest.mark.cluster)])


@pytest.fixture
def open_store(kind, request, tmp_path):
    if kind == "folder":
        return lambda: FolderStore(tmp_path)
    address = request.getfixturevalue("seaweed").new_address()
    return lambda seconds=30: BucketStore(Bucket(*address, seconds=seconds), locks=FolderStore(tmp_path))


def names(count):
    return [sha256(b"%d" % number).hexdigest()[:32] for number in range(count)]


def race(open_store, work, machines=6):
    with ThreadPoolExecutor(machines) as threads:
        return list(threads.map(lambda number: work(open_store(), number), range(machines)))


@on_both
def test_a_file_reads_back_from_any_place(open_store):
    store, chance, whole = open_store(), random.Random(1), b""
    assert (store.size("file"), b"".join(store.read("file"))) == (0, b"")
    for length in (1, 2**16 - 1, 5, 200_000, 0, 2**16, 7):
        whole += (data := chance.randbytes(length))
        assert store.append("file", data) == store.size("file") == len(whole)
        for start in (0, 3, 2**16, 2**16 + 1, len(whole), len(whole) + 9, -1, -6000, -(10**7)):
            assert b"".join(store.read("file", start)) == whole[start:]


@on_both
def test_racing_appends_and_counters_lose_nothing(open_store):
    def work(store, machine):
        for line in range(10):
            store.append("file", b"%d-%d %b\n" % (machine, line, b"x" * 3000))
            store.raise_counter("counter", 10 * machine + line)

    race(open_store, work)
    assert len(set(b"".join(open_store().read("file")).splitlines())) == 60
    assert open_store().read_counter("counter") == 59


@on_both
def test_racing_tables_keep_the_highest_of_each_number(open_store, monkeypatch):
    monkeypatch.setattr(bucket_table, "MAX_RECENT", 15)
    all_names = names(60)

    def work(store, machine):
        for start in range(0, 60, 10):
            store.table("table").raise_to(dict.fromkeys(some := all_names[start : start + 10], machine + 1))
            assert min(store.table("table").read(some).values()) >= machine + 1

    race(open_store, work)
    table = open_store().table("table")
    assert table.read([*all_names, "f" * 32]) == dict.fromkeys(all_names, 6) | {"f" * 32: 0}
    assert sorted(table.names()) == sorted(all_names)
    open_store().table("table").clear()
    assert set(table.read(all_names).values()) == {0}


@on_a_bucket
def test_of_machines_that_read_the_same_one_writes(open_store):
    def work(store, machine):
        wins = []
        with suppress(WriteConflict):
            store.replace("text", str(machine), previous=None)
            wins.append("text")
        with suppress(WriteConflict):
            store.append_at("file", 0, b"%d" % machine)
            wins.append("file")
        return wins

    assert sorted(win for wins in race(open_store, work) for win in wins) == ["file", "text"]


@on_a_bucket
def test_numbers_that_met_a_silent_store_are_saved_when_it_is_back(open_store, seaweed):
    table = open_store(seconds=0.5).table("table")
    seaweed.link.cut()
    try:
        with pytest.raises(StoreUnavailable):
            table.raise_to(numbers := dict.fromkeys(names(3), 7))
    finally:
        seaweed.link.mend()
    eventually(lambda: open_store().table("table").read(numbers) == numbers)


@on_a_bucket
def test_a_lost_segment_or_shard_is_an_alarm(open_store, monkeypatch):
    monkeypatch.setattr(bucket_table, "MAX_RECENT", 1)
    store = open_store()
    store.append("file", bytes(70_000))
    store.append("file", b"more")
    store.table("table").raise_to(dict.fromkeys(names(3), 1))
    client = store._bucket._client
    client.delete([each["path"] for each in client.list().collect() if "/" in each["path"]])
    with pytest.raises(Tampered):
        list(store.read("file"))
    with pytest.raises(Tampered):
        store.table("table").read(names(3))
    assert take_pending()


def test_a_store_that_ignores_conditions_is_refused():
    class TakesEveryWrite(BaseHTTPRequestHandler):
        def do_PUT(self):
            self.send_response(200)
            self.send_header("ETag", '"any"')
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), TakesEveryWrite) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        bucket = Bucket("s3://state", f"http://127.0.0.1:{server.server_port}", "us-east-1", "id", "secret", seconds=9)
        try:
            with pytest.raises(StoreUnavailable, match="ignores If-Match"):
                bucket.update("sent", lambda _: b"a line")
        finally:
            server.shutdown()
