import pytest

from approvals.demo.programs import postgres_bin


@pytest.fixture(autouse=True)
def client_programs(monkeypatch):
    monkeypatch.setenv("COUNTERSIGN_POSTGRES_BIN", str(postgres_bin()))
