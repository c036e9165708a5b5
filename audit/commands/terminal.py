"""What the commands share: the verifier key as an argument, and printing what others wrote."""

import argparse
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from audit.proof.notes import Checkpoint, InvalidNote, VerifierKey

AFTER_ROTATION = "If the log's key was rotated since, give the old one as --former-key."


def add_key(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--key",
        required=True,
        type=_key,
        metavar="VERIFIER_KEY",
        help="the console's verifier key (NAME+ID+KEY), or a file that holds it. Get it by a way that you trust",
    )
    parser.add_argument(
        "--former-key",
        type=_key,
        metavar="VERIFIER_KEY",
        help="after a rotation: the key that signed the checkpoint you kept. Evidence from before takes it as --key",
    )


def open_saved_checkpoint(note: str, key: VerifierKey, former: VerifierKey | None) -> Checkpoint:
    with suppress(InvalidNote):
        return Checkpoint.open(note, former or key)
    return Checkpoint.open(note, key)


def read_argument(given: str) -> str:
    """The text of the file that an argument names, or else the argument itself."""
    is_file = os.path.isfile(given)  # noqa: PTH113 - pathlib raises on a name that is too long
    return Path(given).read_text(encoding="utf-8-sig", errors="replace") if is_file else given


def print_safely(text: str, to: TextIO | None = None) -> None:
    """Nothing in a file may move the cursor, or start a line of its own."""
    to = to or sys.stdout
    plain = "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
    print(plain.encode(to.encoding, "backslashreplace").decode(to.encoding), file=to)


def _key(given: str) -> VerifierKey:
    try:
        return VerifierKey.parse(read_argument(given))
    except (InvalidNote, OSError) as error:
        raise argparse.ArgumentTypeError(str(error)) from None
