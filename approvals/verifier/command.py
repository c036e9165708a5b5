"""`countersign verify`: checks a bundle or an export with nothing but the file and the verifier key."""

import argparse
import codecs
import os
from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from rich import progress
from rich.console import Console

from approvals import verifier
from audit.commands import terminal
from audit.proof import formats, reports, strict_json
from audit.proof.content_reader import VerificationError
from audit.proof.cosignatures import WitnessKey
from audit.proof.notes import Checkpoint, InvalidNote, VerifierKey

MAX_BUNDLE_BYTES = 256 * 2**20
MAX_LINE_BYTES = 32 * 2**20
_HEAD_BYTES = 4096
_LINES_PER_PROGRESS_UPDATE = 2000
_IN_PART = "VERIFIED ONLY IN PART. This file leaves out what a full proof needs, and a forger could leave out the same."


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        "countersign verify",
        description="Checks an evidence bundle or an export of the whole log, offline.",
        epilog="Exits with 0 if all that the file holds is sound, 1 if something is not, and 2 if it could not begin. "
        "With --full or --witness, it exits with 3 if the file is verified only in part.",
    )
    parser.add_argument("file", type=Path, metavar="FILE")
    terminal.add_key(parser)
    parser.add_argument(
        "--full", action="store_true", help="demand a full proof, from a file that leaves nothing out. Use it to audit"
    )
    parser.add_argument("--since", metavar="CHECKPOINT", help="a file with an earlier checkpoint, which it must extend")
    parser.add_argument(
        "--witness",
        action="append",
        default=[],
        type=_witness_key,
        metavar="WITNESS_KEY",
        help="demand a cosignature by this witness (NAME+ID+KEY, or a file that holds it). Repeat it to demand several",
    )
    options = parser.parse_args(arguments)
    try:
        note = options.since and terminal.read_argument(options.since).strip() + "\n"
        since = terminal.open_saved_checkpoint(note, options.key, options.former_key) if note else None
        with options.file.open("rb") as file:
            report = _verify(file, options.key, since, set(options.witness))
    except InvalidNote as error:
        parser.error(f"--since takes a file with a checkpoint of this log. {error} {terminal.AFTER_ROTATION}")
    except OSError as error:
        parser.error(f"{error.filename} cannot be read: {error.strerror}")
    except VerificationError as error:
        terminal.print_safely(f"NOT VERIFIED. {str(error)[:1000]}")
        return 1
    if since:
        report.proved.append(f"The log extends the earlier checkpoint at {since.size:,} entries.")
    terminal.print_safely(_IN_PART if report.unproved else "VERIFIED")
    for line in report.lines():
        terminal.print_safely(line)
    if not report.unproved:
        return 0
    terminal.print_safely('This is NOT A FULL PROOF: see "Not proved" above.')
    return 3 if options.full or options.witness else 0


def _witness_key(given: str) -> WitnessKey:
    try:
        return WitnessKey.parse(terminal.read_argument(given))
    except (InvalidNote, OSError) as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _verify(file: BinaryIO, key: VerifierKey, since: Checkpoint | None, witnesses: set[WitnessKey]) -> reports.Report:
    head = file.readline(_HEAD_BYTES).removeprefix(codecs.BOM_UTF8)
    if any(f'"{name}"'.encode() in head for name in (formats.EXPORT, formats.EXPORT_V2)):
        head += b"" if head.endswith(b"\n") else file.readline(MAX_LINE_BYTES)
        console = Console(stderr=True)
        with progress.Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
            return reports.of_export(verifier.verify_export(chain([head], _lines(file, bar)), key, since, witnesses))
    raw = head + file.read(MAX_BUNDLE_BYTES)
    if file.read(1):
        raise VerificationError(
            f"This is not an export, and it is larger than a bundle can be ({MAX_BUNDLE_BYTES >> 20} MB)."
        )
    try:
        bundle = strict_json.loads(raw)
    except strict_json.InvalidJSON as error:
        raise VerificationError(f"This is neither a bundle nor an export of the whole log. {error}") from None
    return reports.of_bundle(verifier.verify_bundle(bundle, key, since, witnesses))


def _lines(file: BinaryIO, bar: progress.Progress) -> Iterator[bytes]:
    task, done = bar.add_task("Verifying", total=os.fstat(file.fileno()).st_size or None), 0
    for number, line in enumerate(iter(partial(file.readline, MAX_LINE_BYTES), b"")):
        done += len(line)
        if number % _LINES_PER_PROGRESS_UPDATE == 0:
            bar.update(task, completed=done)
        yield line
