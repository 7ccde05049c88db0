"""Excel: a sheet for each table, with unrounded numbers formatted to look like the printed ones."""

import io
import re
from datetime import datetime
from functools import cache
from typing import Any

import xlsxwriter

from smreport.document.parts import BLANK, Cell, Definitions, Document, Paragraph, Row, TablePart
from smreport.render.escaping import require_printable
from smreport.render.layout import Layout
from smreport.render.measures import text_width
from smreport.render.plain import caption_of

_DIGITS_PER_EM = 2.3  # Excel measures columns in digits
_COLUMN_PADDING = 3  # digits
_LINE_HEIGHT = 15  # points
_TEXT_SHEET_WIDTH = 50  # ems
_PRINTED_NUMBER = re.compile(
    r"(?P<opening>[(\[]?)−?(?P<whole>[\d,\u202f]*)(?:\D\d+)?(?P<power> × 10.*?)?(?P<closing>[)\]]?)"
)


def _number_format(cell: Cell, point: int) -> str:
    """Return an Excel format that shows the cell's text: its decimals, brackets and stars."""
    number = _PRINTED_NUMBER.fullmatch(cell.text)
    if not number:
        return f'"{cell.text}{cell.mark}"'  # a bound, such as <0.001

    after_point = cell.text[point + 1 :]
    decimals = len(after_point) - len(after_point.lstrip("0123456789"))
    fraction = "." + "0" * decimals if decimals else ""
    if number["power"]:
        digits = f"0{fraction}E+00"
    elif number["whole"]:
        digits = f"#,##0{fraction}"
    else:
        digits = f"#{fraction}"  # no zero before the point
    suffix = f'"{number["closing"]}{cell.mark}"'
    positive = f'"{number["opening"]}"{digits}{suffix}'
    negative = f'"{number["opening"]}−"{digits}{suffix}'
    return f"{positive};{negative}".replace('""', "")


class _Workbook:
    """A workbook that is written to a buffer."""

    def __init__(self, buffer: io.BytesIO) -> None:
        self.book = xlsxwriter.Workbook(buffer, {"in_memory": True})
        self.book.set_properties({"created": datetime(2000, 1, 1)})  # the same bytes every time
        self.format = cache(lambda **properties: self.book.add_format(properties))

    def add_sheet(self, name: str) -> Any:
        sheet = self.book.add_worksheet(name)
        sheet.hide_gridlines(2)  # on screen and in print
        sheet.fit_to_pages(1, 0)  # one page wide, and as many long as it takes
        return sheet

    def write_cell(self, sheet: Any, line: int, column: int, cell: Cell, **look: Any) -> None:
        look = {"valign": "top", "bold": cell.strong, "text_wrap": True, **look}
        if cell.span > 1:
            sheet.merge_range(line, column, line, column + cell.span - 1, "", self.format(**look))
        if cell.number is not None and cell.point is not None:
            style = self.format(**look, num_format=_number_format(cell, cell.point))
            sheet.write_number(line, column, cell.number, style)
        elif text := require_printable(cell.text + cell.mark):
            sheet.write_string(line, column, text, self.format(**look))  # never a formula or link
        else:
            sheet.write_blank(line, column, None, self.format(**look))

    def write_text(
        self, sheet: Any, line: int, text: str, span: int, ems: float, **look: Any
    ) -> None:
        """Write text across `span` columns that are `ems` wide, in a row tall enough to hold it."""
        self.write_cell(sheet, line, 0, Cell(text, span=span), **look)
        line_count = int(text_width(text) * 1.05 / ems) + 1 + text.count("\n")
        sheet.set_row(line, _LINE_HEIGHT * line_count)

    def write_row(self, sheet: Any, line: int, row: Row, layout: Layout, **rules: int) -> None:
        cells = [(cell, column) for cell, column, _ in layout.place(row)]
        if len(cells) == 1:  # blank cells carry the rules across
            cells += [(BLANK, column) for column in range(1, layout.table.width)]
        for cell, column in cells:
            align = "left" if layout.is_prose(column) else "center"
            indent = 1 if row.indent and column == 0 else 0
            self.write_cell(
                sheet, line, column, cell, align=align, indent=indent, italic=row.heading, **rules
            )

    def add_table(self, table: TablePart, name: str) -> None:
        sheet = self.add_sheet(name)
        layout = Layout(table)
        for column, width in enumerate(layout.widths):
            sheet.set_column(column, column, width * _DIGITS_PER_EM + _COLUMN_PADDING)
        line = 0
        if table.caption:
            self.write_text(sheet, line, caption_of(table), table.width, layout.total, bold=True)
            line += 1
        for rows in ([*table.spanners, *table.header], *table.bodies):
            for place, row in enumerate(rows):
                top = 1 if place == 0 else 0
                bottom = 1 if place == len(rows) - 1 else 0
                self.write_row(sheet, line, row, layout, top=top, bottom=bottom)
                line += 1
        for note in table.notes:
            self.write_text(sheet, line, note, table.width, layout.total)
            line += 1

    def add_texts(self, texts: list[str]) -> None:
        sheet = self.add_sheet("Text")
        sheet.set_column(0, 0, _TEXT_SHEET_WIDTH * _DIGITS_PER_EM)
        for line, text in enumerate(texts):
            self.write_text(sheet, line, text, 1, _TEXT_SHEET_WIDTH)


def _texts(document: Document) -> list[str]:
    """Return what is not in a table: the title, then the paragraphs, then the definitions."""
    texts = [document.title]
    texts += [part.text for part in document.parts if isinstance(part, Paragraph)]
    for part in document.parts:
        if isinstance(part, Definitions):
            texts += [f"{term}: {meaning}" for term, meaning in part.entries]
    return [text for text in texts if text]


def to_excel(document: Document) -> bytes:
    """Return a document as an .xlsx file, without its figures."""
    buffer = io.BytesIO()
    workbook = _Workbook(buffer)
    for number, table in enumerate(document.tables, 1):
        workbook.add_table(table, f"Table {table.number or number}")
    if texts := _texts(document):
        workbook.add_texts(texts)
    workbook.book.close()
    return buffer.getvalue()
