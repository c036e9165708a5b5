"""Finds the commands and redirections in a script.

tree-sitter-bash is made for editors: it skips some characters and joins others where bash does not. So its tree is
believed only as far as every character of the script is accounted for.
"""

import re
from dataclasses import dataclass, field
from itertools import pairwise

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from approvals.policy.shell import words
from approvals.policy.shell.words import Word

# The parser's work grows with the square of the operators, and its scanner keeps here-documents in a small buffer.
MAX_BYTES = 8000
MAX_OPERATORS = 200
MAX_HERE_DOCUMENTS = 4

_BASH = Language(tree_sitter_bash.language())
_SUBSTITUTIONS = {"command_substitution", "process_substitution"}
_SEQUENCES = {"program", "list", "pipeline", "subshell", *_SUBSTITUTIONS}
_STATEMENTS = {"command", "redirected_statement", "list", "pipeline", "subshell"}
_OPERATORS = {b";", b"&&", b"||", b"|", b"(", b"$(", b"<(", b")"}
_NOT_WORDS = {"file_redirect", "herestring_redirect", "variable_assignment"}
_SPACE = re.compile(rb"[ \t]+(\\\n[ \t]*)*")
_BLANK = re.compile(rb"([ \t\n]|(?<=[ \t])\\\n)*")
_NO_FILE = re.compile(r"\d*>&[\d-]|[\d&]?>>?\s*/dev/(null|stdout|stderr)(\s|$)")
_DISCARDS = re.compile(r"[12]?>&[12]|[12&]?>>?[ \t]*/dev/null")
_UNSUPPORTED = "It uses shell syntax beyond plain commands, pipes and substitutions."


class TooLarge(ValueError):
    pass


@dataclass
class Script:
    commands: list[list[Word]] = field(default_factory=list)  # each with its program first
    written: list[Word] = field(default_factory=list)  # what its output is redirected to
    read: list[Word] = field(default_factory=list)
    doubt: str = ""  # why the lists may be incomplete


def parse(command: str) -> Script:
    source = command.encode(errors="replace")
    operators = len(re.findall(rb"[|&;$(){}\[\]<>`]", source))
    if len(source) > MAX_BYTES or operators > MAX_OPERATORS or source.count(b"<<") > MAX_HERE_DOCUMENTS:
        raise TooLarge
    reader = _Reader(source)
    reader.expect(not re.search(r"[\0-\x08\x0b-\x1f\x7f\ud800-\udfff]", command), "It has control characters.")
    reader.read()
    return reader.script


class _Reader:
    def __init__(self, source: bytes) -> None:
        self._source = source
        self.script = Script()

    def expect(self, holds: object, doubt: str = _UNSUPPORTED) -> None:
        if not holds and not self.script.doubt:
            self.script.doubt = doubt

    def read(self) -> None:
        root = Parser(_BASH).parse(self._source).root_node
        self.expect(not root.has_error, "It could not be parsed as bash.")
        self.expect(not (self._source[: root.start_byte] + self._source[root.end_byte :]).strip(b" \t\n"))
        pending = [root]
        while pending:
            node = pending.pop()
            pending += reversed(node.children)
            if node.type in _SEQUENCES:
                self._check_sequence(node)
            elif node.type == "command":
                self._read_command(node)
            elif node.type == "redirected_statement":
                body, *redirections = node.children
                self.expect(body.type in _STATEMENTS and all(each.type == "file_redirect" for each in redirections))
                self._check_spaces(node)
            elif node.type == "file_redirect":
                self._read_redirection(node)

    def _text(self, node: Node) -> bytes:
        return self._source[node.start_byte : node.end_byte]

    def _check_sequence(self, node: Node) -> None:
        self.expect(node.type == "program" or not self._text(node).lstrip().startswith((b"((", b"$((")))  # arithmetic
        end, follows_statement = node.start_byte, False
        for child in node.children:
            gap, is_statement = self._source[end : child.start_byte], child.type in _STATEMENTS
            self.expect(_BLANK.fullmatch(gap) and (is_statement or self._text(child).strip(b" \t\n") in _OPERATORS))
            self.expect(not (is_statement and follows_statement) or b"\n" in gap.replace(b"\\\n", b""))
            end, follows_statement = child.end_byte, is_statement
        self.expect(_BLANK.fullmatch(self._source[end : node.end_byte]))

    def _check_spaces(self, node: Node) -> None:
        for before, after in pairwise(node.children):
            self.expect(_SPACE.fullmatch(self._source[before.end_byte : after.start_byte]))

    def _read_command(self, node: Node) -> None:
        self._check_spaces(node)
        kinds = {child.type for child in node.children}
        self.expect("variable_assignment" not in kinds, "It sets a variable, which can change what a program does.")
        self.expect("herestring_redirect" not in kinds)
        if found := [self._word(child) for child in node.children if child.type not in _NOT_WORDS]:
            self.expect(found[0].is_literal, "The name of a program is only known when it runs.")
            self.script.commands.append(found)

    def _read_redirection(self, node: Node) -> None:
        text = self._text(node).decode(errors="replace")
        if _DISCARDS.fullmatch(text):
            return
        targets = [self._word(each) for each in node.children_by_field_name("destination")]
        # The tree takes the arguments that follow a redirection for more of its targets.
        self.expect(len(targets) == 1 and re.match(r"(<|[12&]?>>?)[ \t]*[^\s<>&|]", text))
        if text.lstrip("0123456789").startswith("<"):
            self.script.read += targets[:1]
        elif _NO_FILE.match(text):
            self.expect(False)
        else:
            self.script.written += targets[:1]

    def _word(self, node: Node) -> Word:
        source, end, pending = b"", node.start_byte, [node]
        while pending:
            inner = pending.pop()
            text = self._text(inner).lstrip(b" \t\n")
            if inner.type in _SUBSTITUTIONS and text.startswith((b"$(", b"<(")):
                source += self._source[end : inner.end_byte - len(text)] + words.SUBSTITUTION.encode()
                end = inner.end_byte
            else:
                pending += reversed(inner.children)
        word = words.read((source + self._source[end : node.end_byte]).decode(errors="replace"))
        self.expect(word.is_understood)
        return word
