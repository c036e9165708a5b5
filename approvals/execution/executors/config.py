"""Reads executors.yaml in the data folder."""

from pathlib import Path

from django.conf import settings
from pydantic import RootModel

from approvals.execution.executors import http
from approvals.execution.executors.base import Executor
from approvals.policy.schema import Name
from approvals.policy.yamlfile import YamlFile


def path() -> Path:
    return Path(settings.DATA_DIR) / "executors.yaml"


def load() -> dict[str, Executor]:
    file = YamlFile(path().read_text(encoding="utf-8-sig") if path().exists() else "")
    configured = file.validate(RootModel[dict[Name, http.Settings]]).root
    return {name: http.HttpExecutor(each) for name, each in configured.items()}
