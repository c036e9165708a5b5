"""Nothing crosses a network unencrypted. Only settings are read here: no remote address is contacted."""

import pytest

from approvals.core import endpoints
from approvals.execution.executors import config as executors
from approvals.notifications import config as notifications
from approvals.policy.rules import Policy
from approvals.policy.yaml_file import ConfigError
from audit.commands import witness
from countersign import Client, CountersignError
from tests.policy.test_file import MEDICATION

PRIVATE = ["https://example.org", "http://localhost:8000", "http://127.0.0.2", "http://[::1]:8000"]
CLEARTEXT = ["http://example.org", "http://192.0.2.1", "http://localhost.example.org", "http://127.0.0.1.example.org"]


@pytest.mark.parametrize("url", PRIVATE)
def test_https_and_loopback_are_allowed(url):
    assert endpoints.validate_url(url) == url
    assert Policy.draft(MEDICATION.replace("https://lab.example.org", url)).sources
    assert Client(url, "cs_token")
    assert witness._PRIVATE_URL.match(url)


@pytest.mark.parametrize("url", CLEARTEXT)
def test_remote_http_is_refused(url, tmp_path, monkeypatch):
    monkeypatch.setattr(executors, "path", lambda: tmp_path / "executors.yaml")
    executors.path().write_text(f"bank: {{url: '{url}', secret: whsec_{'a' * 32}}}")
    with pytest.raises(ConfigError, match="Use https"):
        executors.load()
    with pytest.raises(ConfigError, match="Use https"):
        Policy.draft(MEDICATION.replace("https://lab.example.org", url))
    with pytest.raises(CountersignError, match="Use https"):
        Client(url, "cs_token")
    assert not witness._PRIVATE_URL.match(url)


@pytest.mark.parametrize(
    ("source", "unsafe", "safe"),
    [
        ("email: {host: %s, security: none, sender: c@example.org}", "mail.example.org", "localhost"),
        ("channels: {chat: {url: '%s://chat.example.org/topic'}}", "ntfy", "ntfys"),
        ("channels: {chat: {url: 'json://%s/hook'}}", "chat.example.org", "127.0.0.1:9000"),
        ("channels: {chat: {url: '%s'}}", "form://chat.example.org", "slack://TOKEN-A/TOKEN-B/TOKEN-C"),
    ],
)
def test_notifications_leave_this_machine_encrypted(tmp_path, source, unsafe, safe):
    (file := tmp_path / "notifications.yaml").write_text(source % safe)
    assert notifications.load(file)
    file.write_text(source % unsafe)
    with pytest.raises(ConfigError, match="this machine alone"):
        notifications.load(file)
