"""The demo's `--mcp`: puts a gateway before each server, accepts its tools, and allows those that only read."""

import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from approvals.actions import permission, sepa
from approvals.actions.gateway_call import PREFIX
from approvals.demo import seed
from approvals.demo.config import BANK, read_executors
from approvals.demo.ownership import CannotStart
from approvals.execution.executors import config
from approvals.gateway import tools
from approvals.gateway.models import AcceptedTool, Offer
from approvals.gateway.watcher import Watcher
from approvals.identity import agents, authority
from approvals.identity.authority import AuthorityTransaction
from approvals.identity.models import Agent
from approvals.policy import store
from approvals.policy.rules import Policy
from approvals.policy.schema import NAME_PATTERN
from approvals.policy.yaml_file import ConfigError
from approvals.site import data_folder
from audit.proof.kinds import CONSOLE


def add_executors(options: Sequence[str]) -> list[str]:
    """Returns their names. What else `executors.yaml` says of one, such as its credentials, stays."""
    executors, given = read_executors(config.path()), [_parse(option) for option in options]
    for name, settings in given:
        earlier = executors.get(name, settings)
        if name in (BANK, CONSOLE, sepa.EXECUTOR) or earlier.get("type") != "mcp":
            raise CannotStart(f"--mcp: another executor is named {name}. Choose another name.")
        if [each for each, _ in given].count(name) > 1:
            raise CannotStart(f"--mcp names {name} twice.")
        is_same_server = all(earlier.get(key) == settings.get(key) for key in ("url", "command"))
        executors[name] = earlier | settings if is_same_server else settings
    draft = config.path().with_suffix(".draft")
    data_folder.write_private(draft, yaml.safe_dump(executors))
    try:
        config.load(draft)
    except ConfigError as mistakes:
        draft.unlink()
        raise CannotStart(f"--mcp: {re.sub(r'(?m)^line \d+[:,] ', '', str(mistakes))}") from None
    draft.replace(config.path())
    return [name for name, _ in given]


def with_gateways(source: str, names: Collection[str]) -> str:
    """The same policy, with the action of each gateway that it lacks. Comments stay, unless `actions` is in braces."""
    missing = {PREFIX + name: _settings(name) for name in names if PREFIX + name not in Policy(source).actions}
    if not missing:
        return source
    if block := re.search(r"^actions:[ \t]*(?:#.*)?\n(?=(?:[ \t]*(?:#.*)?\n)*( +)[^{\s])", source, re.MULTILINE):
        lines = (f"{block[1]}{action}: {_on_one_line(settings)}\n" for action, settings in missing.items())
        return source[: block.end()] + "".join(lines) + source[block.end() :]
    policy, added = yaml.compose(source), yaml.compose(yaml.safe_dump(missing))
    assert policy
    assert added
    [actions] = (value for key, value in policy.value if key.value == "actions")
    actions.value += added.value
    return str(yaml.serialize(policy))


def set_up(names: Collection[str]) -> None:
    """Only a gateway's first tools are accepted. One that is new or changed later waits for administrators."""
    offered = {name: _list_tools(name) for name in names if not tools.accepted(authority.version(), PREFIX + name)}
    with AuthorityTransaction() as tx:
        source = store.in_force(tx.version).source
        if (extended := with_gateways(source, offered)) != source:
            store.adopt(tx, extended, actor=CONSOLE)
        if offered:
            wanted = {permission.NAME, *(PREFIX + name for name in offered)}
            _grant(tx, wanted & Policy(extended).actions.keys())
        for name, definitions in offered.items():
            for tool, definition in definitions.items():
                access = (
                    tools.Access.ALLOWED if AcceptedTool(definition=definition).is_read_only else tools.Access.REVIEW
                )
                tools.accept(tx, PREFIX + name, tool, definition, access.value, actor=CONSOLE)


def _settings(name: str) -> dict[str, Any]:
    return {"executor": name, "permission_up_to": "1d"}


def _on_one_line(settings: Mapping[str, Any]) -> str:
    return yaml.safe_dump(settings, default_flow_style=True, width=1000).strip()


def _parse(option: str) -> tuple[str, dict[str, Any]]:
    name, _, server = option.partition("=")
    if not re.fullmatch(NAME_PATTERN, name) or not server.strip():
        raise CannotStart('--mcp takes NAME=URL or "NAME=COMMAND", with a name in lower case, such as files.')
    if re.match(r"https?://", server):
        return name, {"type": "mcp", "url": server}
    try:
        words = [str(Path.home()) + word[1:] if word.startswith("~/") else word for word in shlex.split(server)]
    except ValueError as error:
        raise CannotStart(f"--mcp: the command of {name} cannot be read. {error}.") from None
    return name, {"type": "mcp", "command": words, "cwd": str(Path.cwd())}


def _list_tools(name: str) -> dict[str, str]:
    watcher = Watcher(name, config.load()[name])
    try:
        watcher.run_once()
    finally:
        watcher.executor.sessions.close()
    offer = Offer.objects.get(executor=name)
    if offer.problem:
        raise CannotStart(f"The MCP server {name} cannot be used. {offer.problem}")
    definitions: dict[str, str] = offer.definitions
    return definitions


def _grant(tx: AuthorityTransaction, actions: set[str]) -> None:
    for agent in Agent.objects.filter(name=seed.AGENT, retired_at=None):
        agent.check_seal()
        if not actions <= set(agent.actions):
            kept = {key: getattr(agent, key) for key in ("id", "name", *agents.DEFAULT_CAPS)}
            agents.save_agent(tx, actor=CONSOLE, owner=agent.owner_id, actions=actions.union(agent.actions), **kept)
