import pytest

from tests.client.support import Relay


@pytest.fixture
def effects(tmp_path, monkeypatch):
    """What `support.act` has done, in this process or another."""
    path = tmp_path / "effects"
    path.touch()
    monkeypatch.setenv("EFFECTS", str(path))
    return lambda: sorted(path.read_text().splitlines())


@pytest.fixture
def relay(countersign):
    with Relay(countersign.url) as relay:
        yield relay
