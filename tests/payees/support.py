import io

import xlsxwriter


def workbook(rows, *, first_cell="A1", **other_sheets):
    """An XLSX file, in which a Python number is a cell of the type number. A sheet called hidden is hidden."""
    with xlsxwriter.Workbook(file := io.BytesIO(), {"default_date_format": "dd-mm-yy"}) as book:
        top, left = xlsxwriter.utility.xl_cell_to_rowcol(first_cell)
        for name, cells in {"Suppliers": rows, **other_sheets}.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(cells):
                sheet.write_row(top + number, left, row)
            if name == "hidden":
                sheet.hide()
    return file.getvalue()
