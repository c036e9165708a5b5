"""Codex skips a hook without a word until its user trusts it. Its app server records and reports that trust."""

import itertools
import json
import shutil
import subprocess
import threading
from pathlib import Path
from typing import Any

from countersign.errors import CountersignError
from countersign.results import JSON

_SECONDS = 60
_BY_HAND = "Codex skips the hook until it is trusted: start Codex, and trust it under /hooks."


def trust(command: str) -> None:
    """Trusts the hook with exactly this command, and no other. Raises unless Codex will then run it."""
    if not (program := shutil.which("codex")):
        raise CountersignError(f"There is no codex on PATH. {_BY_HAND}")
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([program, "app-server"], cwd=Path.home(), text=True, **pipes) as process:
        timer = threading.Timer(_SECONDS, process.terminate)
        timer.start()
        try:
            _trust(_AppServer(process), command)
        except (OSError, ValueError, LookupError) as error:
            raise CountersignError(f"Codex did not answer as expected ({error}). {_BY_HAND}") from None
        finally:
            timer.cancel()
            process.terminate()


def _trust(server: _AppServer, command: str) -> None:
    server.ask("initialize", {"clientInfo": {"name": "countersign-hook", "version": "1"}})
    state = {hook["key"]: {"trusted_hash": hook["currentHash"], "enabled": True} for hook in server.hooks(command)}
    server.ask("config/batchWrite", {"edits": [{"keyPath": "hooks.state", "mergeStrategy": "upsert", "value": state}]})
    if not any(hook["enabled"] and hook["trustStatus"] == "trusted" for hook in server.hooks(command)):
        raise CountersignError("Codex does not run the hook. See whether its config.toml switches hooks off.")


class _AppServer:
    def __init__(self, process: subprocess.Popen[str]) -> None:
        self._process, self._ids = process, itertools.count(1)

    def hooks(self, command: str) -> list[JSON]:
        listed = self.ask("hooks/list", {"cwds": [str(Path.home())]})["data"][0]["hooks"]
        return [hook for hook in listed if hook.get("command") == command and hook["source"] == "user"]

    def ask(self, method: str, parameters: JSON) -> Any:
        id = next(self._ids)
        print(json.dumps({"id": id, "method": method, "params": parameters}), file=self._process.stdin, flush=True)
        for message in map(json.loads, self._process.stdout or ()):
            if message.get("id") == id and "method" not in message:
                if "error" in message:
                    raise ValueError(message["error"]["message"])
                return message["result"]
        raise ValueError(f"no answer to {method}")
