"""Files in this machine's data folder. What all machines must share is in `audit.stores`."""

import os
from pathlib import Path

from django.conf import settings


def path(name: str) -> Path:
    return Path(settings.DATA_DIR) / name


def load(name: str) -> str | None:
    try:
        return path(name).read_text(encoding="utf-8")
    except FileNotFoundError:
        return None


def write(target: Path, text: str) -> None:
    """Whole or not at all, and on disk when it returns. The caller keeps other writers out."""
    draft = target.with_name(f"{target.name}.new")
    with draft.open("w", encoding="utf-8") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(target)
    sync(target.parent)


def sync(directory: Path) -> None:
    """Puts a rename on disk."""
    folder = os.open(directory, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
