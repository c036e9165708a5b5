"""`countersign witness`: from another machine, holds a console to every checkpoint that it has ever shown."""

import argparse
import json
import os
import re
import sys
import time
from base64 import b64decode
from contextlib import nullcontext
from datetime import UTC, datetime
from pathlib import Path

import urllib3

from audit.commands import terminal, witness_state
from audit.commands.witness_server import WitnessServer
from audit.commands.witness_state import Alarm, State
from audit.proof import canonical, content_reader, merkle
from audit.proof.cosignatures import Cosigner
from audit.proof.notes import Checkpoint, InvalidNote

TOKEN_VARIABLE = "COUNTERSIGN_WITNESS_TOKEN"
ALARM, UNREACHABLE = 1, 3
_MAX_BYTES = 2**16
_PRIVATE_URL = re.compile(r"https://|http://(localhost|127(\.\d+){3}|\[::1\])(:\d+)?(/|$)")


class Unreachable(Exception):
    pass


class Witness:
    def __init__(self, url: str, state: State) -> None:
        self._url, self.state = url.rstrip("/"), state
        self._http = urllib3.PoolManager(timeout=20, retries=False)

    def poll(self) -> tuple[str, Checkpoint]:
        """Returns the newest checkpoint, once it is known to extend the saved one and has taken its place."""
        note = self._request("GET", "checkpoint")
        if "\n\n— " not in note:
            raise Unreachable("What answers there is not a console.")
        try:
            shown = Checkpoint.open(note, self.state.key)
        except InvalidNote as error:
            raise Alarm(f"The checkpoint is not this log's. {error}", note) from None
        if (saved := self.state.saved) and saved.size:
            self._check(saved, shown, note)
        self.state.save(shown, note)
        return note, shown

    def report(self, note: str, token: str) -> None:
        self._request("POST", "witnessed", note.encode(), {"Authorization": f"Bearer {token}"})

    def _check(self, saved: Checkpoint, shown: Checkpoint, note: str) -> None:
        if shown.size < saved.size:
            raise Alarm(f"Rollback: the log had {saved.size:,} entries, and now has {shown.size:,}.", note)
        proof = []
        if shown.size > saved.size:
            answer = self._request("GET", f"consistency?old={saved.size}&new={shown.size}")
            try:
                proof = [b64decode(node) for node in json.loads(answer)["proof"]]
            except content_reader.MALFORMED:
                raise Unreachable("Its answer is not a consistency proof.") from None
        if not merkle.extends(shown.root, shown.size, saved.root, saved.size, proof):
            raise Alarm(f"Fork: the log at {shown.size:,} entries does not extend the one at {saved.size:,}.", note)

    def _request(self, method: str, path: str, body: bytes | None = None, headers: dict[str, str] | None = None) -> str:
        try:
            url = f"{self._url}/log/{path}"
            with self._http.request(method, url, body=body, headers=headers, preload_content=False) as response:
                text = response.read(_MAX_BYTES).decode(errors="replace")
        except (urllib3.exceptions.HTTPError, ValueError) as error:
            raise Unreachable(str(error)) from None
        if response.status == 409 and method == "GET":
            raise Alarm("The console refuses to sign its log, as it has raised an alarm itself.", text)
        if response.status != 200:
            raise Unreachable(f"It answered {method} /log/{path} with the status {response.status}.")
        return text


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "countersign witness",
        description="Follows a console's checkpoints, cosigns them, and raises an alarm on a fork or a rollback.",
        epilog=f"Exits with {ALARM} on an alarm, and with {UNREACHABLE} if the console stays out of reach. With a "
        f"witness token in {TOKEN_VARIABLE}, it tells the console what it has seen, with any cosignature.",
    )
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("url", nargs="?", metavar="URL", help="the console's address, from which to fetch them")
    source.add_argument(
        "--listen", type=_address, metavar="[HOST:]PORT", help="have the console send them (C2SP tlog-witness)"
    )
    terminal.add_key(parser)
    parser.add_argument("--state", type=Path, metavar="FILE", help="keeps the newest checkpoint (witness-KEYID.txt)")
    parser.add_argument("--signing-key", type=Path, metavar="FILE", help="cosign with this key, made if it is missing")
    parser.add_argument("--name", help="of a new signing key, such as witness.example.org")
    parser.add_argument("--every", type=_seconds, default=60, metavar="SECONDS", help="between two looks (60)")
    parser.add_argument("--patience", type=_seconds, default=3600, metavar="SECONDS", help="with silence (3600)")
    parser.add_argument("--once", action="store_true", help="look once, as from cron")
    return parser


def main(arguments: list[str]) -> int:
    parser = _parser()
    options = parser.parse_args(arguments)
    if options.url is not None and not _PRIVATE_URL.match(options.url):
        parser.error(
            "give the console's whole address, such as https://countersign.example.org (http is for localhost)"
        )
    if options.former_key and not (options.state and options.state.exists()):
        parser.error("with --former-key, give --state the file that holds the checkpoint from before")
    if (options.listen or options.name) and not options.signing_key:
        parser.error("to cosign, give --signing-key a file")
    if options.url and options.signing_key and not os.environ.get(TOKEN_VARIABLE):
        parser.error(f"to send cosignatures to the console, put a witness token in {TOKEN_VARIABLE}")
    if options.listen and options.once:
        parser.error("--once takes the console's URL, and not --listen")
    path = options.state or Path(f"witness-{options.key.id.hex()}.txt")
    signing = witness_state.cosigner(options.signing_key, options.name) if options.signing_key else nullcontext()
    try:
        with signing as cosigner:
            return _run(options, State(path, options.key, options.former_key), cosigner)
    except InvalidNote, UnicodeDecodeError:
        parser.error(f"{path} does not hold a checkpoint of this log. {terminal.AFTER_ROTATION}")
    except witness_state.UnusableKey as error:
        parser.error(str(error))
    except OSError as error:
        parser.error(f"{error.filename or '--listen'}: {error.strerror}")
    except KeyboardInterrupt:
        return 0


def _run(options: argparse.Namespace, state: State, cosigner: Cosigner | None) -> int:
    if state.alarm_file.exists():
        _report(f"ALARM. An earlier alarm stands. Look into {state.alarm_file}, then move it away.", is_error=True)
        return ALARM
    if cosigner:
        _report(f"This witness's key is {cosigner.witness_key}")
    try:
        if cosigner and options.listen:
            with WitnessServer(options.listen, state, cosigner, _report) as server:
                _report(f"Listening at http://{options.listen[0]}:{server.server_port}")
                server.serve_forever()
            return 0
        return _watch(Witness(options.url, state), options, cosigner)
    except Alarm as alarm:
        _report(f"ALARM. {alarm} What the console showed is kept in {state.alarm_file}.", is_error=True)
        witness_state.write(state.alarm_file, alarm.shown)
        return ALARM


def _watch(witness: Witness, options: argparse.Namespace, cosigner: Cosigner | None) -> int:
    last_answer_at, reported = time.monotonic(), None
    while True:
        try:
            note, checkpoint = witness.poll()
            last_answer_at = time.monotonic()
            if checkpoint != reported:
                reported = checkpoint
                _report(f"The log {reported.origin} is consistent at {reported.size:,} entries.")
            if token := os.environ.get(TOKEN_VARIABLE):
                witness.report(note + (cosigner.cosign(checkpoint) if cosigner else ""), token.strip())
        except Unreachable as error:
            _report(f"No usable answer from the console: {error}", is_error=True)
            if options.once or time.monotonic() - last_answer_at > options.patience:
                return UNREACHABLE
        if options.once:
            return 0
        time.sleep(options.every)


def _address(given: str) -> tuple[str, int]:
    host, _, port = given.rpartition(":")
    if not port.isdecimal() or int(port) > 65535:
        raise argparse.ArgumentTypeError("give a port, or a host and a port as in 0.0.0.0:7380")
    return host or "127.0.0.1", int(port)


def _seconds(given: str) -> float:
    if not 0 < (seconds := float(given)) < 10**8:
        raise argparse.ArgumentTypeError("give a number of seconds above 0")
    return seconds


def _report(text: str, *, is_error: bool = False) -> None:
    terminal.print_safely(f"{canonical.timestamp(datetime.now(UTC))} {text}", sys.stderr if is_error else sys.stdout)
    sys.stdout.flush()
