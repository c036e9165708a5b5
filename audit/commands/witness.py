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
        self.held = terminal.kept_checkpoint(state.read_text(encoding="utf-8"), key, former) if state.exists() else None

    def look(self) -> str:
        """Returns the newest checkpoint, once it is known to extend the one held and has taken its place."""
        note = self._ask("GET", "checkpoint")
        if "\n\n— " not in note:
            raise Unreachable("What answers there is not a console.")
        try:
            shown = Checkpoint.open(note, self._key)
        except InvalidNote as error:
            raise Alarm(f"The checkpoint is not this log's. {error}", note) from None
        if self.held and self.held.size:
            self._check(self.held, shown, note)
        if shown != self.held:
            _write(self._state, note)
            self.held = shown
        return note

    def report(self, note: str, token: str) -> None:
        self._ask("POST", "witnessed", note.encode(), {"Authorization": f"Bearer {token}"})

    def _check(self, held: Checkpoint, shown: Checkpoint, note: str) -> None:
        if shown.size < held.size:
            raise Alarm(f"Rollback: the log had {held.size:,} entries, and now has {shown.size:,}.", note)
        proof = []
        if shown.size > held.size:
            answer = self._ask("GET", f"consistency?old={held.size}&new={shown.size}")
            try:
                proof = [b64decode(node) for node in json.loads(answer)["proof"]]
            except content_reader.MALFORMED:
                raise Unreachable("Its answer is not a consistency proof.") from None
        if not merkle.extends(shown.root, shown.size, held.root, held.size, proof):
            raise Alarm(f"Fork: the log at {shown.size:,} entries does not extend the one at {held.size:,}.", note)

    def _ask(self, method: str, path: str, body: bytes | None = None, headers: dict[str, str] | None = None) -> str:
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
        _say(f"ALARM. An earlier alarm stands. Look into {alarm_file}, then move it away.", loud=True)
        return ALARM
    heard, said = time.monotonic(), None
    while True:
        try:
            note = witness.look()
            heard = time.monotonic()
            if witness.held and witness.held != said:
                said = witness.held
                _say(f"The log {said.origin} is consistent at {said.size:,} entries.")
            if token := os.environ.get(TOKEN_VARIABLE):
                witness.report(note, token.strip())
        except Alarm as alarm:
            _say(f"ALARM. {alarm} What the console showed is kept in {alarm_file}.", loud=True)
            _write(alarm_file, alarm.shown)
            return ALARM
        except Unreachable as error:
            _say(f"No usable answer from the console: {error}", loud=True)
            if options.once or time.monotonic() - heard > options.patience:
                return UNREACHABLE
        if options.once:
            return 0
        time.sleep(options.every)


def _seconds(given: str) -> float:
    if not 0 < (seconds := float(given)) < 10**8:
        raise argparse.ArgumentTypeError("give a number of seconds above 0")
    return seconds


def _say(words: str, *, loud: bool = False) -> None:
    terminal.print_safely(f"{canonical.timestamp(datetime.now(UTC))} {words}", sys.stderr if loud else sys.stdout)
    sys.stdout.flush()


def _write(path: Path, text: str) -> None:
    draft = path.with_name(f"{path.name}.new")
    with draft.open("wb") as file:
        file.write(text.encode())
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
