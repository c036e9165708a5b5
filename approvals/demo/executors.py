"""Adds the executors of `--executors` to those in the demo's folder."""

from pathlib import Path

import yaml

from approvals.demo.config import BANK, read_executors
from approvals.demo.ownership import CannotStart
from approvals.execution.executors import config
from approvals.policy.yaml_file import ConfigError
from approvals.site import data_folder


def add(path: Path) -> None:
    """Each replaces the one of its name, and stays for later starts. A file with a mistake changes nothing."""
    try:
        if BANK in config.load(path):
            raise CannotStart(
                f"{path} names the executor {BANK}, which is the sandbox bank. To replace it, use --bank."
            )
    except ConfigError as mistakes:
        raise CannotStart("\n".join(f"{path}, {message}" for message in mistakes.messages)) from None
    except UnicodeDecodeError:
        raise CannotStart(f"{path} is not UTF-8. Save it as UTF-8.") from None
    data_folder.write_private(config.path(), yaml.safe_dump(read_executors(config.path()) | read_executors(path)))
