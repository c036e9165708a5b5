"""The program that opens a workbook: bytes on standard input, its visible sheets as JSON on standard output.

It runs in a process of its own, because a file of a few kilobytes can ask for gigabytes.
"""

import contextlib
import io
import json
import resource
import sys
from typing import Any

MEMORY = 512 * 2**20
CPU_SECONDS = 10
MAX_OUTPUT = 30 * 2**20


def main() -> None:
    for limit, most in ((resource.RLIMIT_AS, MEMORY), (resource.RLIMIT_CPU, CPU_SECONDS), (resource.RLIMIT_CORE, 0)):
        with contextlib.suppress(ValueError):  # macOS has no limit on memory
            resource.setrlimit(limit, (most, most))
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    workbook = CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read()))
    sheets = {}
    for sheet in workbook.sheets_metadata:
        if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet:
            cells = workbook.get_sheet_by_name(sheet.name)
            rows: list[list[Any]] = cells.to_python(skip_empty_area=False, preserve_errors=True)
            sheets[sheet.name] = [(number, row) for number, row in enumerate(rows, 1) if set(map(str, row)) != {""}]
    output = json.dumps(sheets, default=lambda cell: None)  # a date or an error
    if len(output) > MAX_OUTPUT:
        sys.exit(1)
    sys.stdout.write(output)


if __name__ == "__main__":
    main()
