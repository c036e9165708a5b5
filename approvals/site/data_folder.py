"""The data folder: the secrets, and all else that must not be in the database or be restored with it."""

import os
import secrets
from pathlib import Path

VARIABLE = "COUNTERSIGN_DATA_DIR"
SETTINGS_FILE = "console.env"
DEMO_LOCK = "demo.lock"
ROTATED = {"log-key": "log-key", "secret": "console"}  # what `countersign rotate` calls it, and its file


def default() -> Path:
    if chosen := os.environ.get(VARIABLE):
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "countersign"


def write_private(path: Path, text: str) -> None:
    """Writes a file whole or not at all, for its owner's eyes alone."""
    draft = path.with_name(f"{path.name}.new")
    with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w", encoding="utf-8") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


def make_secrets(folder: Path) -> None:
    """Generates what is not there yet."""
    (folder / "secrets").mkdir(mode=0o700, parents=True, exist_ok=True)
    fresh = {
        "console": secrets.token_hex(32),
        "names": secrets.token_hex(32),
        "log-key": secrets.token_hex(32),
        "metrics": secrets.token_urlsafe(32),
        "log-origin": f"countersign/{secrets.token_hex(8)}",
    }
    for name, value in fresh.items():
        if not (folder / "secrets" / name).exists():
            write_private(folder / "secrets" / name, value + "\n")


def successor(folder: Path, what: str) -> Path:
    """Where a new key waits for as long as its rotation is unfinished."""
    return folder / "secrets" / f"{ROTATED[what]}.next"


def read_secret(folder: Path, name: str) -> str:
    """Empty where there is none: a system check then stops start-up, and says what to do."""
    path = folder / "secrets" / name
    return path.read_text(encoding="utf-8").strip() if path.exists() else ""
