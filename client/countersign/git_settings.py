"""Whether a repository could make git run another program, even for `git status`. The console cannot see its files."""

import os
import re

from countersign.results import JSON

ARGUMENT = "git_settings"  # the console sorts no call that has it as one that only reads

_SECONDS = 10
_MAX_REPOSITORIES = 50  # with submodules
_UNCHECKED = "The repository's settings could not be checked, and can make git run another program."
# None of these makes a git command that only reads run a program. An included file's settings are listed too.
_HARMLESS = r"""
    core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|autocrlf|eol
        |safecrlf|quotepath|worktree|hookspath|untrackedcache|sparsecheckout(cone)?|excludesfile|editor|sshcommand)
    | remote\..+\.(url|pushurl|fetch|push|tagopt|prune|gh-resolved) | submodule\.(.+\.)?(url|active|branch)
    | extensions\.(worktreeconfig|objectformat|refstorage) | lfs\.(repositoryformatversion|.+\.access)
    | (alias|branch|color|commit|credential|gc|include|includeif|init|maintenance|pull|push|rebase|rerere|user)\..+
"""


def added_to(event: JSON) -> JSON:
    """The tool's input, with one more argument if its command names git and the repository gives cause for doubt."""
    given: JSON = event["tool_input"]
    command = given.get("command")
    if not isinstance(command, str) or not re.search(r"\bgit\b", re.sub(r"""['"\\]""", "", command)):
        return given
    base = event.get("cwd") or os.curdir
    named = [given[name] for name in ("cwd", "working_directory") if given.get(name)] or [os.curdir]
    doubt = _doubt([os.path.join(base, each) for each in named])  # noqa: PTH118 (pathlib is slow to import)
    return given | {ARGUMENT: doubt} if doubt else given


def removed_from(arguments: JSON) -> JSON:
    return {name: value for name, value in arguments.items() if name != ARGUMENT}


def _doubt(folders: list[str]) -> str:
    for folder in folders:  # which grows, as git looks into submodules under their own settings
        status, places = _git(folder, "rev-parse", "--git-path", "hooks/post-index-change", "--show-toplevel")
        if status == 128 and not places:  # git finds no repository that it would use
            continue
        if status or places.count("\n") != 2 or len(folders) > _MAX_REPOSITORIES:
            return _UNCHECKED
        hook, top, _ = places.split("\n")
        if os.path.lexists(os.path.join(folder, hook)):  # noqa: PTH118
            return "The repository's hook post-index-change can make git run another program."
        status, listed = _git(folder, "config", "--list", "--show-scope", "--name-only", "-z")
        if status:
            return _UNCHECKED
        fields = listed.split("\0")
        for scope, name in zip(fields[::2], fields[1::2], strict=False):
            if scope not in ("system", "global", "command") and not re.fullmatch(_HARMLESS, name, re.VERBOSE):
                return f"The repository's setting {name[:80]!a} may make git run another program."
        status, index = _git(folder, "ls-files", "--stage", "--full-name", "-z", ":/")
        if status:
            return _UNCHECKED
        inner = (f"{top}/{path}" for path in re.findall(r"\x00160000 [^\t]+\t([^\0]+)", f"\0{index}"))
        folders += [each for each in inner if os.path.lexists(f"{each}/.git")]
    return ""


def _git(folder: str, *arguments: str) -> tuple[int, str]:
    import subprocess  # only now, as the hook starts anew for each command

    try:
        command = ["git", "-c", "core.fsmonitor=false", *arguments]
        done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=_SECONDS)
    except OSError, subprocess.TimeoutExpired:
        return 1, ""
    return done.returncode, os.fsdecode(done.stdout)
