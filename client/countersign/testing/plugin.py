"""pytest loads this wherever the client is installed, so what needs the extra is imported only on use."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from countersign.testing.console import Console


@pytest.fixture(scope="session")
def countersign_session() -> Iterator[Console]:
    """The console that all tests of this process share."""
    from countersign.testing.console import running

    with running() as console:
        yield console


@pytest.fixture
def countersign(countersign_session: Console, monkeypatch: pytest.MonkeyPatch) -> Iterator[Console]:
    """A real console with nothing waiting, which COUNTERSIGN_URL and COUNTERSIGN_TOKEN name."""
    monkeypatch.setenv("COUNTERSIGN_URL", countersign_session.url)
    monkeypatch.setenv("COUNTERSIGN_TOKEN", countersign_session.token)
    yield countersign_session
    countersign_session.clear()
