"""Recognises well-known harm. These lists only ever add a warning, so what they miss is unknown and not safe."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from approvals.policy.shell.names import DELETES, IRREVERSIBLE, NETWORK, WRITES
from approvals.policy.shell.words import Word

type Command = Sequence[Word]


@dataclass(frozen=True)
class Danger:
    does: str  # completes "This command …"
    effects: tuple[str, ...]


CHANGES_FILES = Danger("changes files", (WRITES,))
REACHES_NETWORK = Danger("reaches the network", (NETWORK,))
OVERWRITES_DISK = Danger("can overwrite a disk or a file", (WRITES, IRREVERSIBLE))
RUNS_DOWNLOAD = Danger("may run what it downloads", (NETWORK, IRREVERSIBLE))
_DESTROYS = (WRITES, DELETES, IRREVERSIBLE)
_DELETES_FILES = Danger("deletes files", _DESTROYS)
_DISCARDS_WORK = Danger("discards uncommitted work", _DESTROYS)
_DELETES_REMOTELY = Danger("deletes something on another system", (*_DESTROYS, NETWORK))

SHELLS = {"sh", "bash", "zsh", "dash", "ksh"}
INTERPRETERS = {*SHELLS, "eval", "source", "."}
DOWNLOADERS = {"curl", "wget"}
_WRAPPERS = {"sudo", "doas", "env", "xargs", "nohup", "nice", "time", "timeout", "command", "exec", "builtin"}
_WRAPPER_OPTIONS_WITH_VALUES = {"-u", "-g", "-n", "-I", "-P", "-s", "-k", "-C"}

# Programs, a pattern that their arguments must begin with, and the danger. The first match counts.
_KNOWN = [
    ("rm", r"(.* )?(-[a-zA-Z]*[rR]|--recursive)", Danger("deletes folders with all that is in them", _DESTROYS)),
    ("rm unlink shred", "", _DELETES_FILES),
    ("rmdir", "", Danger("deletes empty folders", (WRITES, DELETES))),
    ("find", r"(.* )?-delete\b", _DELETES_FILES),
    ("find", r"(.* )?-(fprint|fls)", CHANGES_FILES),
    ("dd", r"(.* )?of=(?!/dev/null)", OVERWRITES_DISK),
    ("mkfs wipefs fdisk parted truncate", "", OVERWRITES_DISK),
    ("sed perl", r"(.* )?(-[nEprs]*i|--in-place)", CHANGES_FILES),
    ("sort", r"(.* )?(-[bfghnru]*o|--output)", CHANGES_FILES),
    ("cp mv mkdir touch ln tee chmod chown install patch unzip", "", CHANGES_FILES),
    ("rsync", r"(.* )?--del", Danger("deletes files that its source does not have", _DESTROYS)),
    ("curl", r"(.* )?(-X ?|--request[ =])DELETE", _DELETES_REMOTELY),
    ("curl ssh sftp nc ncat telnet ftp ping dig", "", REACHES_NETWORK),
    ("wget scp", "", Danger("copies files over the network", (WRITES, NETWORK))),
    (
        "git",
        r"push\b.* (-[a-z]*[fd]\b|--force|--delete|--mirror|--prune|[+:]\S)",
        Danger("overwrites or deletes history in a remote repository", (*_DESTROYS, NETWORK)),
    ),
    ("git", r"push\b", Danger("sends commits to a remote repository", (WRITES, NETWORK))),
    ("git", r"(clone|fetch|pull)\b", Danger("fetches from a remote repository", (WRITES, NETWORK))),
    ("git", r"reset\b.* --hard|checkout\b.* (--|\.|-f|--force)( |$)|stash (drop|clear)", _DISCARDS_WORK),
    ("git", r"restore\b(?!.* --staged)|restore\b.* --worktree", _DISCARDS_WORK),
    ("git", r"clean\b(?!.* (-[a-z]*n|--dry-run))", Danger("deletes files that git does not track", _DESTROYS)),
    ("git", r"branch\b.* -D|filter-(branch|repo)|reflog expire", Danger("discards commits", _DESTROYS)),
    ("git", r"rm\b", Danger("deletes files that git tracks", (WRITES, DELETES))),
    (
        "git",
        r"(add|commit|merge|rebase|reset|revert|checkout|switch|cherry-pick|apply|mv|init)( |$)",
        Danger("changes the repository", (WRITES,)),
    ),
    ("npm pnpm yarn cargo uv twine", r"(publish|upload)\b", Danger("publishes a package", (NETWORK, IRREVERSIBLE))),
    (
        "npm pnpm yarn pip pip3 uv cargo apt apt-get brew",
        r"(pip )?(install|i|ci|add|sync|update|upgrade)\b",
        Danger("installs packages", (WRITES, NETWORK)),
    ),
    ("kubectl helm terraform tofu gh aws gcloud az", r"(.* )?-?(delete|destroy|uninstall|rm|rb)\b", _DELETES_REMOTELY),
    ("kubectl helm gh aws gcloud az", "", REACHES_NETWORK),
    ("docker podman", r"(\w+ )?(rm|rmi|prune)\b", Danger("deletes containers, images or volumes", _DESTROYS)),
    ("psql mysql sqlite3", r"(?i:.*\b(drop|truncate|delete from)\b)", Danger("deletes data in a database", _DESTROYS)),
    ("dropdb", "", Danger("deletes a database", _DESTROYS)),
    ("kill killall pkill shutdown reboot", "", Danger("stops running programs", (IRREVERSIBLE,))),
]


def program_of(command: Command) -> str:
    name = PurePosixPath(command[0].text).name
    return "mkfs" if name.startswith("mkfs.") else name


def of_command(command: Command) -> Danger | None:
    program, arguments = program_of(command), " ".join(each.text for each in command[1:])
    if program == "git":
        arguments = re.sub(r"^(-[cC] \S+ |--\S+ )+", "", arguments)
    for programs, pattern, danger in _KNOWN:
        if program in programs.split() and re.match(pattern, arguments, re.DOTALL):
            return danger
    return None


def of_redirection(target: Word, *, is_output: bool) -> Danger | None:
    if target.text.startswith(("/dev/tcp/", "/dev/udp/")):
        return REACHES_NETWORK
    if not is_output:
        return None
    return OVERWRITES_DISK if re.match("/dev/(sd|vd|nvme|disk)", target.text) else CHANGES_FILES


def commands_run_by(command: Command) -> Iterator[Command]:
    """What `sudo`, `xargs`, `find -exec` and their like go on to run."""
    program = program_of(command)
    for number in range(1, len(command)):
        before, word = command[number - 1].text, command[number].text
        if program == "find" and before in ("-exec", "-execdir", "-ok", "-okdir"):
            yield command[number : number + 20]
        elif program in _WRAPPERS and not re.match(r"-|\d|\w+=", word):
            yield command[number:]
            if before not in _WRAPPER_OPTIONS_WITH_VALUES:  # or else this word may only have been the value
                return


def script_run_by(command: Command) -> str:
    """The text that `bash -c` or `eval` is given."""
    program, arguments = program_of(command), [each.text for each in command[1:]]
    if program == "eval":
        return " ".join(arguments)
    if program in SHELLS and len(arguments) > 1 and re.fullmatch("-[a-z]*c", arguments[0]):
        return arguments[1]
    return ""
