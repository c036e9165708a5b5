"""Takes the demo's folder and ports, and writes the files that its processes read."""

import base64
import fcntl
import json
import os
import random
import secrets
import socket
import time
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

import yaml

from approvals.demo import ownership
from approvals.demo.ownership import CannotStart
from approvals.site import data_folder, ports

SANDBOX = "sandbox"
BANK = "bank"  # the name of its executor
_NOT_INHERITED = (
    "CELERY_BROKER_URL",
    "COUNTERSIGN_ORIGIN",
    "COUNTERSIGN_SANDBOX_BANK",
    "DATABASE_URL",
    "COUNTERSIGN_STATE_URL",
    "COUNTERSIGN_EXECUTORS",
)
_BANK_PORTS = range(20_000, 32_000)  # below the ports that the system hands to outgoing connections


def given_database() -> str | None:
    """From the environment, as the settings read it."""
    if path := os.environ.get("DATABASE_URL_FILE"):
        try:
            return Path(path).read_text(encoding="utf-8").strip() or None
        except (OSError, UnicodeError) as error:
            raise CannotStart(f"DATABASE_URL_FILE cannot be read: {error}") from None
    return os.environ.get("DATABASE_URL", "").strip() or None


def take_folder(directory: Path, database_url: str | None = None) -> IO[str]:
    """Returns the lock, which lasts as long as it is open. Refuses another's folder or database before it writes."""
    ownership.require_folder(directory)
    ownership.require_database(directory, database_url)
    try:
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = (directory / data_folder.DEMO_LOCK).open("a")
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise CannotStart(f"A demo is already running on {directory}. Stop it, or choose another --data-dir.") from None
    except OSError as error:
        raise CannotStart(
            f"The folder {directory} cannot be used: {error.strerror}. Choose another --data-dir."
        ) from None
    data_folder.make_secrets(directory)
    if not data_folder.read_secret(directory, "bank"):
        data_folder.write_private(
            directory / "secrets/bank", f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}\n"
        )
    return lock


def _unavailable_reason(port: int) -> str | None:
    if reason := ports.unavailable_reason("127.0.0.1", port):
        return reason
    with socket.socket(socket.AF_INET6 if socket.has_dualstack_ipv6() else socket.AF_INET) as probe:
        # Browsers try localhost over IPv6 first, and would reach whoever listens there.
        taken = probe.family == socket.AF_INET6 and probe.connect_ex(("::1", port)) == 0
    return "address already in use" if taken else None


def require_free(port: int, advice: str) -> None:
    for _ in range(10):  # the children of a demo that was just killed take a moment to go
        if not (reason := _unavailable_reason(port)):
            return
        time.sleep(0.1)
    raise CannotStart(f"Port {port} is not free: {reason}. {advice}")


def bank_port(directory: Path, other_than: int) -> int:
    """The same at every start, as an order is looked up where it was sent."""
    path = directory / "bank.port"
    if not path.exists():
        free = (
            port for port in random.sample(_BANK_PORTS, 100) if port != other_than and not _unavailable_reason(port)
        )
        data_folder.write_private(path, f"{next(free)}\n")
    port = int(path.read_text())
    require_free(port, f"The sandbox bank needs it; to move the bank, delete {path}.")
    return port


def bank_at(url: str, *, deduplicates: bool) -> dict[str, str]:
    return {"url": url, "deduplicates_for": "30d"} if deduplicates else {"url": url}


def own_bank(directory: Path, chosen: str | None, *, deduplicates: bool) -> dict[str, str] | None:
    """The choice lasts: a start without --bank must not hand a real bank's orders to the sandbox."""
    path = directory / "bank.json"
    if chosen:
        data_folder.write_private(
            path, json.dumps(None if chosen == SANDBOX else bank_at(chosen, deduplicates=deduplicates))
        )
    bank: dict[str, str] | None = json.loads(path.read_text()) if path.exists() else None
    return bank


def write_settings(directory: Path, *, port: int, sandbox: str, database_url: str) -> dict[str, str]:
    """Lets any other `countersign` command find this console by its folder alone. Returns the environment for one."""
    settings = {
        "COUNTERSIGN_ORIGIN": f"http://localhost:{port}".removesuffix(":80"),
        "COUNTERSIGN_SANDBOX_BANK": sandbox,
        "DATABASE_URL": database_url,
    }
    lines = "".join(f"{name}={value}\n" for name, value in settings.items())
    data_folder.write_private(directory / data_folder.SETTINGS_FILE, lines)
    return environment_for(directory) | settings


def environment_for(directory: Path) -> dict[str, str]:
    """This process's environment, without what would lead a command away from the demo in this folder."""
    kept = {name: value for name, value in os.environ.items() if name.removesuffix("_FILE") not in _NOT_INHERITED}
    return kept | {data_folder.VARIABLE: str(directory)}


def read_executors(path: Path) -> dict[str, Any]:
    """Every scalar stays text, so that writing them out again does not turn a secret such as 0123 into a number."""
    return (yaml.load(path.read_text(encoding="utf-8-sig"), yaml.BaseLoader) if path.exists() else None) or {}


def write_executors(directory: Path, bank: Mapping[str, str]) -> None:
    path = directory / "executors.yaml"
    executors = read_executors(path)
    tuned = {key: value for key, value in executors.get(BANK, {}).items() if key in ("timeout", "calls_at_once")}
    executors[BANK] = {**bank, **tuned, "secret": data_folder.read_secret(directory, "bank")}
    data_folder.write_private(path, yaml.safe_dump(executors))
