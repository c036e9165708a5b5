"""A real SeaweedFS, on a machine of its own."""

import json
import secrets
import shutil
import socket
import subprocess
from contextlib import closing, contextmanager, suppress
from functools import partial
from itertools import count

from audit.stores import StoreUnavailable
from audit.stores.s3 import Bucket
from tests.support.demo import eventually, free_port
from tests.support.machines import Link, Machine

_KEY_ID, _SECRET = "console", "a-secret-for-tests"
_SETTINGS = ("URL", "ENDPOINT", "REGION", "KEY_ID", "SECRET")


class Seaweed:
    def __init__(self, machine, port):
        self.dial = partial(machine.connect, port)
        self.link = Link(socket.socket(), 0, self.dial)

    def new_address(self):
        """An empty prefix, as the setting STATE_BUCKET."""
        url = f"s3://state/{secrets.token_hex(4)}"
        return url, f"http://127.0.0.1:{self.link.port}", "us-east-1", _KEY_ID, _SECRET

    def is_ready(self):
        with suppress(StoreUnavailable):
            bucket = Bucket(*self.new_address(), seconds=2)
            for number in range(50):  # some wait for as long as it is still making its volumes
                bucket.put(f"ready-{number}", b"x")
                bucket.get(f"ready-{number}")
            return True


def environment(address):
    return {f"COUNTERSIGN_STATE_{name}": value for name, value in zip(_SETTINGS, address, strict=True)}


@contextmanager
def running(directory):
    assert shutil.which("weed"), "This test needs weed on the PATH: conda-forge has it as seaweedfs."
    identity = {"name": "console", "credentials": [{"accessKey": _KEY_ID, "secretKey": _SECRET}], "actions": ["Admin"]}
    (directory / "s3.json").write_text(json.dumps({"identities": [identity]}))
    options = [f"-dir={directory}", f"-s3.config={directory}/s3.json", "-ip=127.0.0.1", "-master.telemetry=false"]
    options += ["-master.volumeSizeLimitMB=64", "-volume.max=32"]
    options += [f"-{part}.localSocket={directory}/{part}.sock" for part in ("filer", "s3")]
    # Its parts also meet at sockets in /tmp that are named by port, so two servers must not have the same ports.
    ports = dict(zip(("master", "volume", "filer", "s3"), count(free_port()), strict=False))
    options += [f"-{part}.port={port}" for part, port in ports.items()]
    with (
        (directory / "weed.log").open("w") as log,
        Machine() as machine,
        closing((seaweed := Seaweed(machine, ports["s3"])).link),
    ):
        machine.start(["weed", "server", "-s3", *options], cwd=directory, stderr=log, stdout=subprocess.DEVNULL)
        eventually(seaweed.is_ready, 120)  # an administrator's write creates the bucket
        yield seaweed
