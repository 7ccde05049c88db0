"""Excel: a sheet for each table, with unrounded numbers formatted to look like the printed ones."""

import io
import re
from datetime import datetime
from functools import cache
from typing import Any

import xlsxwriter

from smreport.document.parts import Cell, Definitions, Document, Paragraph, TablePart
from smreport.render.escaping import require_printable
from smreport.render.layout import Layout, text_width
from smreport.render.plain import caption_of

_DIGITS_PER_EM = 2.3


def _number_format(cell: Cell) -> str:
    """One that shows the cell's text: its decimals, brackets and stars."""
    assert cell.point is not None
    found = re.fullmatch(r"([(\[]?)−?([\d,\u202f]*)(?:\D(\d+))?( × 10.*?)?([)\]]?)", cell.text)
    if not found:
        return f'"{cell.text}{cell.mark}"'  # a bound, such as <0.001
    decimals = len(re.match(r"\d*", cell.text[cell.point + 1 :])[0])  # type: ignore[index]
    digits = ("0" if found[4] else "#,##0" if found[2] else "#") + ("." + "0" * decimals) * bool(
        decimals
    )
    digits += "E+00" if found[4] else ""
    after = f'"{found[5]}{cell.mark}"'
    return f'"{found[1]}"{digits}{after};"{found[1]}−"{digits}{after}'.replace('""', "")


class _Workbook:
    def __init__(self, buffer: io.BytesIO) -> None:
        self.book = xlsxwriter.Workbook(buffer, {"in_memory": True})
        self.book.set_properties({"created": datetime(2000, 1, 1)})
        self.format = cache(lambda **properties: self.book.add_format(properties))

    def sheet(self, name: str) -> Any:
        sheet = self.book.add_worksheet(name)
        sheet.hide_gridlines(2)
        sheet.fit_to_pages(1, 0)
        return sheet

    def write(self, sheet: Any, row: int, column: int, cell: Cell, **look: Any) -> None:
        look = {"valign": "top", "bold": cell.strong, "text_wrap": True, **look}
        if cell.span > 1:
            sheet.merge_range(row, column, row, column + cell.span - 1, "", self.format(**look))
        if cell.number is not None and cell.point is not None:
            style = self.format(**look, num_format=_number_format(cell))
            sheet.write_number(row, column, cell.number, style)
        elif text := require_printable(cell.text + cell.mark):
            sheet.write_string(row, column, text, self.format(**look))  # never a formula or a link
        else:
            sheet.write_blank(row, column, None, self.format(**look))

    def line(self, sheet: Any, row: int, text: str, span: int, ems: float, **look: Any) -> None:
        self.write(sheet, row, 0, Cell(text, span=span), **look)
        sheet.set_row(row, 15 * (int(text_width(text) * 1.05 / ems) + 1 + text.count("\n")))

    def table(self, table: TablePart, name: str) -> None:
        sheet, layout = self.sheet(name), Layout(table)
        for column, width in enumerate(layout.widths):
            sheet.set_column(column, column, width * _DIGITS_PER_EM + 3)
        start = 1 if table.caption else 0
        if table.caption:
            self.line(sheet, 0, caption_of(table), table.width, layout.total, bold=True)
        for group in ([*table.spanners, *table.header], *table.bodies):
            for number, row in enumerate(group):
                rules = {"top": int(number == 0), "bottom": int(number == len(group) - 1)}
                placed = layout.place(row)
                blanks = [
                    (Cell(), column, None) for column in range(1, table.width) if len(placed) == 1
                ]
                for cell, column, _ in placed + blanks:
                    align = "left" if layout.is_prose(column) else "center"
                    indent = int(row.indent and not column)
                    self.write(
                        sheet,
                        start,
                        column,
                        cell,
                        align=align,
                        indent=indent,
                        italic=row.heading,
                        **rules,
                    )
                start += 1
        for row_number, note in enumerate(table.notes, start):
            self.line(sheet, row_number, note, table.width, layout.total)


def to_excel(document: Document) -> bytes:
    buffer = io.BytesIO()
    workbook = _Workbook(buffer)
    for number, table in enumerate(document.tables, 1):
        workbook.table(table, f"Table {table.number or number}")
    prose = [part.text for part in document.parts if isinstance(part, Paragraph)]
    for part in document.parts:
        if isinstance(part, Definitions):
            prose += [f"{term}: {meaning}" for term, meaning in part.entries]
    if prose or document.title:
        sheet = workbook.sheet("Text")
        sheet.set_column(0, 0, 50 * _DIGITS_PER_EM)
        for row, text in enumerate(filter(None, [document.title, *prose])):
            workbook.line(sheet, row, text, 1, 50)
    workbook.book.close()
    return buffer.getvalue()
