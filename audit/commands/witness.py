"""`countersign witness`: from another machine, holds a console to every checkpoint that it has ever shown."""

import argparse
import json
import os
import re
import sys
import time
from base64 import b64decode
from datetime import UTC, datetime
from pathlib import Path

import urllib3

from audit.commands import terminal
from audit.proof import canonical, content_reader, merkle
from audit.proof.notes import Checkpoint, InvalidNote, VerifierKey

TOKEN_VARIABLE = "COUNTERSIGN_WITNESS_TOKEN"
ALARM, UNREACHABLE = 1, 3
_MAX_BYTES = 2**16
_PRIVATE_URL = re.compile(r"https://|http://(localhost|127(\.\d+){3}|\[::1\])(:\d+)?(/|$)")


class Alarm(Exception):
    def __init__(self, cause: str, shown: str = "") -> None:
        super().__init__(cause)
        self.shown = shown


class Unreachable(Exception):
    pass


class Witness:
    def __init__(self, url: str, key: VerifierKey, state: Path, former: VerifierKey | None = None) -> None:
        self._url, self._key, self._state = url.rstrip("/"), key, state
        self._http = urllib3.PoolManager(timeout=20, retries=False)
        self.saved = (
            terminal.open_saved_checkpoint(state.read_text(encoding="utf-8"), key, former) if state.exists() else None
        )

    def poll(self) -> str:
        """Returns the newest checkpoint, once it is known to extend the saved one and has taken its place."""
        note = self._request("GET", "checkpoint")
        if "\n\n— " not in note:
            raise Unreachable("What answers there is not a console.")
        try:
            shown = Checkpoint.open(note, self._key)
        except InvalidNote as error:
            raise Alarm(f"The checkpoint is not this log's. {error}", note) from None
        if self.saved and self.saved.size:
            self._check(self.saved, shown, note)
        if shown != self.saved:
            _write(self._state, note)
            self.saved = shown
        return note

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


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        "countersign witness",
        description="Follows a console's checkpoints, and raises an alarm on a fork or a rollback.",
        epilog=f"Exits with {ALARM} on an alarm, and with {UNREACHABLE} if the console stays out of reach. With a "
        f"witness token in {TOKEN_VARIABLE}, it tells the console what it has seen, for the log's health page.",
    )
    parser.add_argument("url", metavar="URL", help="the console's address")
    terminal.add_key(parser)
    parser.add_argument("--state", type=Path, metavar="FILE", help="keeps the newest checkpoint (witness-KEYID.txt)")
    parser.add_argument("--every", type=_seconds, default=60, metavar="SECONDS", help="between two looks (60)")
    parser.add_argument("--patience", type=_seconds, default=3600, metavar="SECONDS", help="with silence (3600)")
    parser.add_argument("--once", action="store_true", help="look once, as from cron")
    options = parser.parse_args(arguments)
    if not _PRIVATE_URL.match(options.url):
        parser.error(
            "give the console's whole address, such as https://countersign.example.org (http is for localhost)"
        )
    if options.former_key and not (options.state and options.state.exists()):
        parser.error("with --former-key, give --state the file that holds the checkpoint from before")
    state = options.state or Path(f"witness-{options.key.id.hex()}.txt")
    try:
        witness = Witness(options.url, options.key, state, options.former_key)
        return _watch(witness, options, state.with_name(f"{state.name}.alarm"))
    except InvalidNote, UnicodeDecodeError:
        parser.error(f"{state} does not hold a checkpoint of this log. {terminal.AFTER_ROTATION}")
    except OSError as error:
        parser.error(f"{error.filename}: {error.strerror}")
    except KeyboardInterrupt:
        return 0


def _watch(witness: Witness, options: argparse.Namespace, alarm_file: Path) -> int:
    if alarm_file.exists():
        _report(f"ALARM. An earlier alarm stands. Look into {alarm_file}, then move it away.", is_error=True)
        return ALARM
    last_answer_at, reported = time.monotonic(), None
    while True:
        try:
            note = witness.poll()
            last_answer_at = time.monotonic()
            if witness.saved and witness.saved != reported:
                reported = witness.saved
                _report(f"The log {reported.origin} is consistent at {reported.size:,} entries.")
            if token := os.environ.get(TOKEN_VARIABLE):
                witness.report(note, token.strip())
        except Alarm as alarm:
            _report(f"ALARM. {alarm} What the console showed is kept in {alarm_file}.", is_error=True)
            _write(alarm_file, alarm.shown)
            return ALARM
        except Unreachable as error:
            _report(f"No usable answer from the console: {error}", is_error=True)
            if options.once or time.monotonic() - last_answer_at > options.patience:
                return UNREACHABLE
        if options.once:
            return 0
        time.sleep(options.every)


def _seconds(given: str) -> float:
    if not 0 < (seconds := float(given)) < 10**8:
        raise argparse.ArgumentTypeError("give a number of seconds above 0")
    return seconds


def _report(text: str, *, is_error: bool = False) -> None:
    terminal.print_safely(f"{canonical.timestamp(datetime.now(UTC))} {text}", sys.stderr if is_error else sys.stdout)
    sys.stdout.flush()


def _write(path: Path, text: str) -> None:
    draft = path.with_name(f"{path.name}.new")
    with draft.open("wb") as file:
        file.write(text.encode())
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
