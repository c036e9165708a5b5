"""Public test data, read where it lies."""

from pathlib import Path

import pytest

FOLDER = Path(__file__).resolve().parents[3] / "shared/vectors"

needed = pytest.mark.skipif(not FOLDER.is_dir(), reason="the public test vectors are not in ../shared/vectors")


def files(pattern):
    return sorted(FOLDER.glob(pattern))
