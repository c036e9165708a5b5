"""The programs that only read, each with the flags that keep it so, in its GNU and BSD forms alike.

Every argument that begins with a dash has to be a listed flag, even after `--` or where it would be another flag's
value. So no mistake about which flags take a value can hide one.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from approvals.policy.shell.words import Word


@dataclass(frozen=True)
class Reader:
    flags: str  # regular expressions, separated by spaces
    accepts: Callable[[Sequence[Word]], bool] = lambda arguments: True
    has_no_harmful_flag: bool = False  # so that its arguments may expand to anything

    def knows(self, flag: str) -> bool:
        return flag in ("-", "--") or any(re.fullmatch(each, flag, re.ASCII) for each in self.flags.split())


def _operands(arguments: Sequence[Word]) -> list[Word]:
    return [each for each in arguments if not re.match("-.", each.text)]


def _no_operands(arguments: Sequence[Word]) -> bool:
    return not _operands(arguments)


def _no_output_file(arguments: Sequence[Word]) -> bool:
    """uniq writes to whatever follows its input."""
    is_literal = all(each.is_literal and each.text != "--" for each in arguments)
    return is_literal and _no_operands(arguments[:-1])


def _prints_lines(arguments: Sequence[Word]) -> bool:
    """Any other sed script may hold the commands w and e."""
    script = next(iter(_operands(arguments)), Word(""))
    return script.is_literal and bool(re.fullmatch(r"((\d+|\$)(,(\d+|\$))?[pq](; ?|$))+", script.text, re.ASCII))


def _formats_date(arguments: Sequence[Word]) -> bool:
    """Any other operand sets the clock."""
    return all(each.is_literal and each.text.startswith("+") for each in _operands(arguments))


def _harmless(flags: str) -> Reader:
    return Reader(flags, has_no_harmful_flag=True)


_PROGRAMS = {
    "basename": _harmless("-[as]"),
    "cat": _harmless("-[AbeEnstTv]+"),
    "cd": _harmless(""),
    "cut": _harmless(r"-s?[bcdf].* -s"),
    "date": Reader("-[uR] -I(date|seconds)?", _formats_date),
    "diff": Reader(r"-[abBciNqrsuwy]+ -U\d* --(brief|recursive|unified)"),
    "dirname": _harmless(""),
    "du": _harmless(r"-[achkms]+ -[achkms]*d\d* --max-depth=\d+"),
    "echo": _harmless("-[neE]+ --+.*"),
    "false": _harmless(""),
    "find": Reader(
        r"-[HLP] -i?(name|path|regex) -(type|maxdepth|mindepth|size|empty|newer|[acm]time|[acm]min|perm|user)"
        r" -\d+[ckMG]? -(a|and|o|or|not|prune|print|print0|quit)"
    ),
    "grep": Reader(
        r"-[abcEeFHhIiLlnoPqRrsvwx]+ -[EFHhIinRrvw]*[ABCm]\d* -\d+ --(include|exclude|exclude-dir)(=.*)?"
        " --color(=(never|always|auto))? --(count|ignore-case|line-number|recursive|files-with-matches|fixed-strings)"
    ),
    "head": _harmless(r"-[qv] -[cn]?\d* --(lines|bytes)=\d+"),
    "jq": _harmless("-[cejMnrsS]+ --(arg|raw-output|compact-output|slurp|sort-keys)"),
    "ls": _harmless("-[1AacdFGghiLlnopRrSstu]+ --(all|group-directories-first) --color(=(never|always|auto))?"),
    "nl": _harmless("-b[at]?"),
    "pwd": _harmless("-[LP]"),
    "realpath": _harmless("-[em]"),
    "rg": Reader(
        r"-[ceFHIiLlNnoPqSsUuvwx]+ -[FHiNnSsvw]*[ABCm]\d* -[gtT].* --(glob|iglob|type|type-not)(=.*)?"
        r" --(context|max-count|max-depth)(=\d+)? --color(=(never|always|auto))? --(files|hidden|json|count|multiline)"
        " --(no-heading|no-ignore|ignore-case|smart-case|line-number|files-with-matches|fixed-strings)"
    ),
    "sed": Reader("-[nEr]+", _prints_lines),
    "sort": Reader(r"-[bfghnruV]+ -[bfghnruV]*k[\d.,bfghnrV]* -t.?"),
    "stat": _harmless("-[cfL] --format=.*"),
    "tail": _harmless(r"-[qv] -[cn]?\+?\d* --(lines|bytes)=\+?\d+"),
    "tr": _harmless("-[cds]+"),
    "true": _harmless(""),
    "uname": _harmless("-[amnrsv]+"),
    "uniq": Reader("-[cdiu]+", _no_output_file),
    "wc": _harmless("-[clLmw]+"),
    "which": Reader("-a"),
    "whoami": _harmless(""),
}

_CHANGES = (
    r"-[bMpsuw] -U\d+ --(stat|shortstat|numstat|summary|patch|no-patch|name-only|name-status|word-diff|check|quiet)"
    r" --(cached|staged|exit-code|no-color|no-ext-diff|no-textconv) --diff-filter=\w+ --color(=(never|always|auto))?"
)
_HISTORY = (
    rf"{_CHANGES} -n?\d* -i -[SG].* --(oneline|graph|all|decorate|reverse|follow|merges|no-merges|first-parent)"
    r" --abbrev-commit --(author|grep|since|until|after|before|date|max-count)(=.*)?"
    r" --(pretty|format)=([^%]|%[HhTtPpsbBdDn]|%[ac][nedrisI])*"  # and not %G, which runs gpg
)
_GIT = {
    "blame": Reader(r"-[esw] -L[\d,+]*"),
    "branch": Reader("-[arv]+ --(all|remotes|list|show-current|no-color)", _no_operands),
    "diff": Reader(_CHANGES),
    "grep": Reader(r"-[cEeFIilnvw]+ -[ABC]\d* --cached"),
    "log": Reader(_HISTORY),
    "ls-files": Reader("-[cdmosz]+ --(cached|deleted|modified|others|exclude-standard)"),
    "merge-base": Reader("--is-ancestor"),
    "remote": Reader("-v", _no_operands),
    "rev-parse": Reader("--(abbrev-ref|short|verify|show-toplevel|git-dir|is-inside-work-tree)"),
    "show": Reader(_HISTORY),
    "status": Reader("-[bs]+ -u(no|all)? --(short|branch|ignored) --porcelain(=v[12])? --untracked-files(=(no|all))?"),
    "tag": Reader("-l --list", _no_operands),
}


def doubt_about(command: Sequence[Word]) -> str:
    """Why this command is not known to only read. Empty if it is."""
    name, arguments = command[0].text, command[1:]
    reader = _PROGRAMS.get(name)
    if name == "git" and arguments:
        subcommand, *arguments = arguments[1:] if arguments[0].text == "--no-pager" and arguments[1:] else arguments
        name, reader = f"git {subcommand.text}", _GIT.get(subcommand.text)
    if not reader:
        return f"{name[:60]} is not on the list of programs that only read."
    for argument in arguments:
        if argument.could_be_flag and not reader.has_no_harmful_flag:
            return f"An argument of {name} is only known when it runs, and could be any flag."
        if argument.text.startswith("-") and not reader.knows(argument.text):
            return f"{name} is not known to only read with {argument.text[:60]}."
    return "" if reader.accepts(arguments) else f"{name} is not known to only read with these arguments."
