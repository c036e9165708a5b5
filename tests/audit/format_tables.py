"""Writes the tables in docs/formats.md from the code's own: python -m tests.audit.format_tables"""

import re
from pathlib import Path

from audit.proof import disclosure, formats, kinds, log_verifier, statuses

PAGE = Path(__file__).parents[2] / "docs/formats.md"
COMMAND = "python -m tests.audit.format_tables"


def _code(names):
    return ", ".join(f"`{name}`" for name in names)


def _formats():
    yield "Format", "Keys beside `format`", "Optional keys"
    for name in sorted({*formats.KEYS, *formats.FIRST_VERSION}):
        keys = formats.KEYS.get(name) or formats.KEYS[formats.FIRST_VERSION[name]]
        yield (
            _code([name]),
            *(_code(sorted(each - {"format"})) for each in (keys, formats.OPTIONAL_KEYS.get(name, set()))),
        )


def _kinds():
    yield "Kind", "Layer", "Keys of its body", "Body", "Status becomes", "It says"
    for name, kind in sorted(kinds.KINDS.items()):
        body = "shown" if name in disclosure.BODIES_SHOWN_TO_AGENTS else "private"
        body = "needed" if name in log_verifier.ESSENTIAL else body
        becomes = _code([kind.status]) if kind.status else ""
        yield _code([name]), kind.layer, _code(sorted(kind.keys)), body, becomes, kind.sentence


def _statuses():
    yield "Status", "May become"
    for status in statuses.Status:
        yield _code([status]), _code(sorted(statuses.MAY_BECOME.get(status, ()))) or "Nothing: it has ended"


def _markdown(rows):
    heading, *rest = rows
    lines = [f"| {' | '.join(row)} |\n" for row in (heading, *rest)]
    return "".join([lines[0], f"{'|---' * len(heading)}|\n", *lines[1:]])


def with_tables(page):
    for name, rows in (("formats", _formats), ("kinds", _kinds), ("statuses", _statuses)):
        before, marker, _, after = re.split(rf"(?s)(<!-- generated: {name} -->\n)(.*?)(?=<!-- end -->)", page)
        page = before + marker + _markdown(rows()) + after
    return page


if __name__ == "__main__":
    PAGE.write_text(with_tables(PAGE.read_text("utf-8")), "utf-8")
