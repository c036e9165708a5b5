"""Starts PostgreSQL, the web server, the worker and the sandbox bank, keeps them up, and stops them all."""

import argparse
import json
import os
import signal
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from approvals.core import endpoints
from approvals.demo import config, welcome
from approvals.demo.ownership import CannotStart
from approvals.demo.postgres import PostgresError, PrivatePostgres
from approvals.site import child_processes, data_folder
from approvals.site.child_processes import Child

_START_SECONDS = 120
_STOP_SECONDS = 5


def _port(given: str) -> int:
    if not given.isdecimal() or not 0 < int(given) < 2**16:
        raise argparse.ArgumentTypeError("a port is a number from 1 to 65535")
    return int(given)


def _url(given: str) -> str:
    try:
        return given if given == config.SANDBOX else endpoints.validate_url(given)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _file(given: str) -> Path:
    if not (path := Path(given).expanduser().resolve()).is_file() or not os.access(path, os.R_OK):
        raise argparse.ArgumentTypeError(f"{given} is not a file that can be read")
    return path


def _options(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser("countersign demo", description="Runs the whole console on this machine.")
    add = parser.add_argument
    add(
        "--data-dir",
        type=Path,
        default=data_folder.default(),
        metavar="DIR",
        help="where all is kept (%(default)s)",
    )
    add("--port", type=_port, default=8000, metavar="N", help="the console's port (%(default)s)")
    add("--policy", metavar="FILE|NAME", help="the policy of a new demo: a file, or a starter (payments by default)")
    add("--executors", type=_file, metavar="FILE", help="more executors, beside the sandbox bank")
    add(
        "--mcp",
        action="append",
        default=[],
        metavar="NAME=URL|NAME=COMMAND",
        help="put a gateway before this MCP server, and allow the tools that it marks read-only; repeatable",
    )
    add(
        "--bank",
        type=_url,
        metavar="URL",
        help="your own executor endpoint, in the sandbox bank's place until --bank sandbox",
    )
    add(
        "--bank-deduplicates",
        action="store_true",
        help="declare that it takes a repeated key as the same order",
    )
    add("--no-deduplication", action="store_true", help="have the sandbox bank pay a repeated key again")
    add("--workers", type=int, choices=range(1, 9), default=1, metavar="N", help="how many (%(default)s)")
    add("--empty", action="store_true", help="seed no example proposals")
    add("--json", action="store_true", help="when ready, print one line of JSON and nothing else")
    return parser.parse_args(arguments)


def main(arguments: list[str]) -> int:
    options = _options(arguments)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, _interrupt)
    try:
        with ExitStack() as running:
            _run(options, running)
    except (CannotStart, PostgresError) as error:
        print(f"countersign demo: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        pass
    return 0


def _interrupt(*_: Any) -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)  # stopping is not to be cut short
    raise KeyboardInterrupt


def _run(options: argparse.Namespace, running: ExitStack) -> None:
    directory = options.data_dir.expanduser().resolve()
    database_url = config.given_database()
    running.enter_context(config.take_folder(directory, database_url))
    config.require_free(options.port, "Stop what is using it, or choose another with --port.")
    own_bank = config.own_bank(directory, options.bank, deduplicates=options.bank_deduplicates)
    bank_port = None if own_bank else config.bank_port(directory, other_than=options.port)
    sandbox = f"http://127.0.0.1:{bank_port}" if bank_port else ""

    postgres = None
    if not database_url:
        postgres = PrivatePostgres(directory / "postgres")
        running.callback(postgres.stop)
        postgres.start()
        database_url = postgres.url
    environment = config.write_settings(directory, port=options.port, sandbox=sandbox, database_url=database_url)
    config.write_executors(
        directory,
        own_bank or config.bank_at(f"{sandbox}/payments", deduplicates=not options.no_deduplication),
    )

    started: list[Child] = []
    running.callback(child_processes.stop, started, _STOP_SECONDS)

    def start(*command: str) -> Child:
        started.append(Child(command, environment))
        return started[-1]

    files = [f"--{name}={value}" for name in ("policy", "executors") if (value := getattr(options, name))]
    gateways = [f"--mcp={each}" for each in options.mcp]
    preparing = start("prepare_demo", *files, *gateways, *_flag("--empty", options.empty))
    servers = [start("serve", f"--port={options.port}")]
    if bank_port:
        flags = _flag("--no-deduplication", options.no_deduplication)
        servers.append(start("sandbox_bank", f"--port={bank_port}", *flags))
    access = json.loads(_ready(preparing))
    servers += [start("worker") for _ in range(options.workers)]
    for server in servers:
        _ready(server)
    preparing.process.wait()
    names = [each.partition("=")[0] for each in options.mcp]
    print(json.dumps(access) if options.json else welcome.text(access, directory, sandbox, names), flush=True)
    _restart_when_stopped(servers, postgres)


def _flag(name: str, is_set: bool) -> list[str]:
    return [name] if is_set else []


def _ready(child: Child) -> str:
    if not (line := child.first_line(_START_SECONDS)):
        raise CannotStart(f"`countersign {child.name}` did not start; its output is above.")
    return line


def _restart_when_stopped(servers: list[Child], postgres: PrivatePostgres | None) -> None:
    parts: list[tuple[str, Child | PrivatePostgres]] = [(server.name, server) for server in servers]
    if postgres:
        parts.append(("PostgreSQL", postgres))
    while True:
        time.sleep(0.5)
        for name, part in parts:
            if part.process.poll() is not None:
                print(f"countersign demo: {name} stopped; starting it again.", file=sys.stderr)
                try:
                    part.start()
                except PostgresError as error:
                    print(f"countersign demo: {error}", file=sys.stderr)
