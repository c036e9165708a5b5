import pytest
from django.conf import settings as django_settings
from django.test import override_settings

from approvals.demo.programs import postgres_bin


@pytest.fixture
def configure():
    """Changes settings until the test ends."""
    changes = []

    def change(**settings):
        changes.append(override_settings(**settings))
        changes[-1].enable()

    yield change
    for each in reversed(changes):
        each.disable()


@pytest.fixture
def data():
    return django_settings.DATA_DIR


@pytest.fixture(autouse=True)
def client_programs(monkeypatch):
    monkeypatch.setenv("COUNTERSIGN_POSTGRES_BIN", str(postgres_bin()))
