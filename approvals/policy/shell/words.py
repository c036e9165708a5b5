"""What the shell makes of one word. The patterns are strict: what they do not match is not understood."""

import re
from dataclasses import dataclass

SUBSTITUTION = "\0"  # stands for $(…) or <(…), whose commands are read separately

_VARIABLE = r"(?:\$[A-Za-z_]\w*+|\$\{[A-Za-z_]\w*\}|\$\?|\0)(?!\[)"  # zsh evaluates what is in $name[…]
_PART = re.compile(
    rf"""(?P<variable>{_VARIABLE})
    | '(?P<single>[^'\0]*)'
    | "(?P<double>(?:[^"\\$`\0]|\\[^\n\0]|\$(?=")|{_VARIABLE})*+)"
    | \\(?P<escaped>[^\n\0])
    | (?P<pattern>[*?\[\]{{}}^])
    | (?P<plain>[^\s'"\\$`;|&<>()\#\0])""",
    re.VERBOSE | re.ASCII,
)


@dataclass(frozen=True)
class Word:
    text: str  # without its quotes
    is_literal: bool = True  # the program gets exactly this text
    could_be_flag: bool = False  # once expanded, as `*` does beside a file named `-delete`
    is_understood: bool = True


def read(source: str) -> Word:
    text, end = "", 0
    is_literal, could_be_flag = not source.startswith(("~", "=")), False
    while end < len(source):
        if not (part := _PART.match(source, end)):
            return Word(source, is_literal=False, could_be_flag=True, is_understood=False)
        kind, end = str(part.lastgroup), part.end()
        piece = part[kind]
        if kind == "variable" or (kind == "double" and re.search(r"\$.|\0", re.sub(r"\\.", "_", piece))):
            is_literal, could_be_flag = False, True
        elif kind == "pattern":
            is_literal, could_be_flag = False, could_be_flag or not text or text.startswith("-")
        text += re.sub(r'\\([$`"\\])', r"\1", piece) if kind == "double" else piece
    return Word(text, is_literal, could_be_flag)
