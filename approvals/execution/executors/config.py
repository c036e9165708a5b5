"""Reads executors.yaml in the data folder, or COUNTERSIGN_EXECUTORS_FILE. Web servers never do."""

from importlib import import_module, metadata
from pathlib import Path
from typing import Any

from django.conf import settings
from pydantic import Field, RootModel, create_model

from approvals.actions import sepa
from approvals.execution.executors.base import Executor
from approvals.policy.schema import Name
from approvals.policy.yaml_file import YamlFile
from approvals.proposals.models import CONSOLE

GROUP = "countersign.executors"
_BUILT_IN = ("http", "mcp", "rest", "smtp")


def path() -> Path:
    return Path(settings.EXECUTORS_FILE or Path(settings.DATA_DIR) / "executors.yaml")


def load(source: Path | None = None) -> dict[str, Executor]:
    """By name. Raises an error that lists each mistake in the file."""
    source = source or path()
    file = YamlFile(source.read_text(encoding="utf-8-sig") if source.exists() else "")
    types = {entry.name: entry.module for entry in metadata.entry_points(group=GROUP)}
    types |= {name: f"{__package__}.{name}" for name in _BUILT_IN}
    modules = {}
    for name, given in file.validate(RootModel[dict[Name, dict[str, Any]]]).root.items():
        if name in (CONSOLE, sepa.EXECUTOR):
            raise file.errors([((name,), "This executor is built in, and has no settings here.")])
        if (kind := str(given.get("type", "http"))) not in types:
            raise file.errors([((name, "type"), f"The installed types are {', '.join(sorted(types))}.")])
        modules[name] = import_module(types[kind])
    fields: dict[str, Any] = {f"of_{name}": (module.Settings, Field(alias=name)) for name, module in modules.items()}
    configured = file.validate(create_model("Executors", **fields))
    return {name: module.build(getattr(configured, f"of_{name}")) for name, module in modules.items()}
