"""What a witness keeps on disk: the newest checkpoint that it has checked, and its own key."""

import fcntl
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from audit.commands import terminal
from audit.proof import notes
from audit.proof.cosignatures import Cosigner
from audit.proof.notes import Checkpoint, VerifierKey


class Alarm(Exception):
    def __init__(self, cause: str, shown: str = "") -> None:
        super().__init__(cause)
        self.shown = shown


class UnusableKey(Exception):
    pass


class State:
    def __init__(self, path: Path, key: VerifierKey, former: VerifierKey | None = None) -> None:
        self.key, self._path = key, path
        self.alarm_file = path.with_name(f"{path.name}.alarm")
        note = path.read_text(encoding="utf-8") if path.exists() else None
        self.saved = None if note is None else terminal.open_saved_checkpoint(note, key, former)

    def save(self, checkpoint: Checkpoint, note: str) -> None:
        if checkpoint != self.saved:
            write(self._path, note)
            self.saved = checkpoint


@contextmanager
def cosigner(path: Path, name: str | None) -> Iterator[Cosigner]:
    """Makes the key if there is none. It stays locked, as two processes with one key could each cosign another fork."""
    if not path.exists():
        if not name or not notes.is_key_name(name):
            raise UnusableKey(f"to make {path}, give --name a name without spaces or +, such as witness.example.org")
        write(path, f"{name}\n{secrets.token_hex(32)}\n", mode=0o600)
    with path.open(encoding="utf-8", errors="replace") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            stored_name, seed = file.read().split()
            signer = Cosigner(stored_name, bytes.fromhex(seed))
        except BlockingIOError:
            raise UnusableKey(f"another witness is running with {path}") from None
        except ValueError:
            raise UnusableKey(f"{path} does not hold a witness's signing key") from None
        if name not in (None, stored_name):
            raise UnusableKey(f"the key in {path} has the name {stored_name}")
        yield signer


def write(path: Path, text: str, *, mode: int = 0o666) -> None:
    """Whole or not at all, and on disk when it returns."""
    draft = path.with_name(f"{path.name}.new")
    draft.unlink(missing_ok=True)
    with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        file.write(text.encode())
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
