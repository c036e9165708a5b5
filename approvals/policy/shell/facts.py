"""The facts about a tool call's shell command. They are recorded, so a replay does not parse it again."""

from collections import deque
from contextlib import suppress
from functools import lru_cache
from itertools import islice

from approvals.actions.tool_call import ToolCall
from approvals.policy.rules import Policy
from approvals.policy.shell import dangers, readers, syntax
from approvals.policy.shell.dangers import Danger
from approvals.policy.shell.names import DANGER, EFFECTS, FOUND, IRREVERSIBLE, ONLY_READS, PROGRAMS
from approvals.policy.shell.syntax import Script
from audit.proof.canonical import JSON

_TOOLS = {"Bash", "run_shell_command", "Shell"}  # of Claude Code and Codex, Gemini CLI, and Cursor
_DIRECTORY_ARGUMENTS = {"dir_path", "directory"}  # given only to leave the project's folder, unlike Cursor's two below
_KNOWN_ARGUMENTS = {
    "command",
    "description",
    "timeout",
    "run_in_background",
    "is_background",
    "cwd",
    "working_directory",
}
_GIT_SETTINGS = "git_settings"  # countersign-hook adds it, as it can see the repository
_MAX_NESTED_COMMANDS = 20  # that other commands run
_MAX_NESTED_SCRIPTS = 2
_MAX_DANGERS_NAMED = 3
_TOO_LARGE = "It is too long or intricate to be sorted."


def of_proposal(policy: Policy, action: str, parameters: JSON) -> dict[str, JSON]:
    """Each fact's `value`, or why it is `missing`. A command has them for its reviewers, even if no rule asks."""
    is_shell = action == ToolCall.name and parameters["tool"] in _TOOLS
    if is_shell and isinstance(parameters["arguments"].get("command"), str):
        return of_command(parameters["arguments"])
    return _facts("This is no shell command.", [], None) if policy.reads_shell(action) else {}


def of_command(arguments: JSON) -> dict[str, JSON]:
    if len(arguments["command"]) > syntax.MAX_BYTES:
        return _facts(_TOO_LARGE, [], None)
    unknown = sorted(
        name for name in arguments.keys() - _KNOWN_ARGUMENTS - _DIRECTORY_ARGUMENTS if arguments[name] is not False
    )
    doubt, found, programs = _sort(arguments["command"], any(map(arguments.get, _DIRECTORY_ARGUMENTS)))
    if _GIT_SETTINGS in arguments:
        return _facts("The repository's own settings may make git run another program.", found, None)
    if unknown:
        return _facts(f"Its argument {unknown[0][:60]} may change what the command does.", found, None)
    return _facts(doubt, found, programs)


def _facts(doubt: str, found: list[Danger], programs: list[str] | None) -> dict[str, JSON]:
    effects = [effect for effect in EFFECTS if any(effect in danger.effects for danger in found)]
    absent: JSON = {"missing": doubt} if doubt else {"value": False}
    facts = {f"shell.{effect}": {"value": True} if effect in effects else absent for effect in EFFECTS}
    facts[ONLY_READS] = {"missing": doubt} if doubt and not effects else {"value": not effects}
    facts[PROGRAMS] = {"missing": doubt} if programs is None else {"value": list(programs)}
    facts[FOUND] = {"value": effects}
    return facts | ({DANGER: {"value": _sentence(found)}} if found else {})


@lru_cache(maxsize=256)  # the claim and each view of the page ask again
def _sort(command: str, has_directory: bool) -> tuple[str, list[Danger], list[str] | None]:
    try:
        script = syntax.parse(command)
    except syntax.TooLarge:
        return _TOO_LARGE, [], None
    programs = list(dict.fromkeys(each[0].text for each in script.commands))
    doubt = _doubt(script, changes_directory=has_directory or "cd" in programs)
    return doubt, _dangers(script), None if script.doubt or not programs else programs


def _doubt(script: Script, *, changes_directory: bool) -> str:
    """Why it is not known to only read. Empty if it is."""
    if script.doubt or not script.commands:
        return script.doubt or "It names no program."
    if script.written:
        return "It redirects output to a file."
    if not all(each.is_literal and not each.text.startswith("/dev/") for each in script.read):
        return "It redirects input from what may be no file."
    if changes_directory and any(each[0].text == "git" for each in script.commands):
        return "It runs git in another folder, whose settings can make git run other programs."
    return next(filter(None, map(readers.doubt_about, script.commands)), "")


def _dangers(outermost: Script) -> list[Danger]:
    found: list[Danger | None] = []
    scripts, programs = [outermost], set()
    for script in scripts:  # which grows
        found += [dangers.of_redirection(each, is_output=True) for each in script.written]
        found += [dangers.of_redirection(each, is_output=False) for each in script.read]
        pending, room = deque[dangers.Command](script.commands), _MAX_NESTED_COMMANDS
        while pending:
            command = pending.popleft()
            programs.add(dangers.program_of(command))
            found.append(dangers.of_command(command))
            nested = list(islice(dangers.commands_run_by(command), room))
            pending += nested
            room -= len(nested)
            if (text := dangers.script_run_by(command)) and len(scripts) <= _MAX_NESTED_SCRIPTS:
                with suppress(syntax.TooLarge):
                    scripts.append(syntax.parse(text))
    if programs & dangers.DOWNLOADERS and programs & dangers.INTERPRETERS:
        found = [dangers.RUNS_DOWNLOAD, *(each for each in found if each != dangers.REACHES_NETWORK)]
    return list(dict.fromkeys(filter(None, found)))


def _sentence(found: list[Danger]) -> str:
    """Where something cannot be undone, it names just that."""
    lasting = [each for each in found if IRREVERSIBLE in each.effects]
    *others, last = [each.does for each in lasting or found][:_MAX_DANGERS_NAMED]
    does = f"{', '.join(others)} and {last}" if others else last
    return f"This command {does}, which cannot be undone" if lasting else f"This command {does}"
