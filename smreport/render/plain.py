"""Aligned text for a terminal, and CSV."""

import csv
import io
import re
import textwrap
from itertools import zip_longest

from smreport.document.parts import Cell, Definitions, Document, Paragraph, TablePart
from smreport.render.layout import Layout, columns_of, unmerged

WIDTH = 96
_ASCII = {
    "−": "-", "—": "-", "–": "-", "─": "-", "′": "'", "²": "2", "¹": "1", "×": "x", "ρ": "rho",
    "τ": "tau", "χ": "chi", "κ": "kappa", "α": "alpha", "λ": "lambda", "Δ": "d", "ℓ": "l", "₀": "0",
    "√": "sqrt", "†": "+", "‡": "!", "•": "<", "·": "*", "⁻": "^-",
}  # fmt: skip


def encodable(text: str, encoding: str) -> str:
    """For a terminal that is not UTF-8, where print() would otherwise raise."""
    lacking = {ord(c): plain for c, plain in _ASCII.items() if not c.encode(encoding, "ignore")}
    return text.translate(lacking).encode(encoding, "backslashreplace").decode(encoding)


def caption_of(table: TablePart) -> str:
    return f"Table {table.number}. {table.caption}" if table.number else table.caption


def _column(cells: list[Cell], indents: list[bool], prose: bool) -> list[list[str]]:
    """Each cell's lines, all of one width, with numbers lined up on their points."""
    texts = [cell.text + cell.mark + " •" * cell.strong for cell in cells]
    points = [
        (cell.point, len(text) - cell.point)
        for cell, text in zip(cells, texts, strict=True)
        if cell.point is not None
    ]
    left, right = (max(side) for side in zip((0, 0), *points, strict=True))
    lines = [
        [(" " * (left - cell.point) + text).ljust(left + right)]
        if cell.point is not None
        else [
            "  " * indent + line for part in text.splitlines() for line in textwrap.wrap(part, 44)
        ]
        for cell, text, indent in zip(cells, texts, indents, strict=True)
    ]
    width = max((columns_of(line) for cell in lines for line in cell), default=0)

    def pad(line: str) -> str:
        spare = width - columns_of(line)
        before = 0 if prose else spare // 2
        return " " * before + line + " " * (spare - before)

    return [[pad(line) for line in cell or [""]] for cell in lines]


def _table(table: TablePart) -> str:
    rows, layout = unmerged(table), Layout(table)
    columns = [
        _column(
            [row.cells[i] for row in rows],
            [row.indent and not i for row in rows],
            layout.is_prose(i),
        )
        for i in range(table.width)
    ]
    blanks = [" " * columns_of(column[0][0]) for column in columns]
    rule = "─" * len("   ".join(blanks))
    starts = {0, *table.body_starts}
    lines = [caption_of(table)] if table.caption else []
    for number, cells in enumerate(zip(*columns, strict=True)):
        lines += [rule] if number in starts else []
        for line in zip_longest(*cells):
            lines.append(
                "   ".join(text or blank for text, blank in zip(line, blanks, strict=True)).rstrip()
            )
    notes = (textwrap.fill(note, min(max(len(rule), 72), WIDTH)) for note in table.notes)
    return "\n".join([*lines, rule, *notes])


def to_text(document: Document) -> str:
    blocks = [f"{document.title}\n{'=' * columns_of(document.title)}"] if document.title else []
    for section in document.sections:
        body = []
        for part in section.parts:
            if isinstance(part, TablePart):
                body.append(_table(part))
            elif isinstance(part, Paragraph):
                body.append(textwrap.fill(part.text, WIDTH))
            elif isinstance(part, Definitions):
                entries = (f"{term}: {meaning}" for term, meaning in part.entries)
                body.append(
                    "\n".join(textwrap.fill(e, WIDTH, subsequent_indent="  ") for e in entries)
                )
        if section.title and body:
            blocks.append(f"{section.title}\n{'-' * columns_of(section.title)}")
        blocks += body
    return "\n\n".join(blocks)


def _field(cell: Cell) -> str:
    text = cell.text + cell.mark
    if cell.point is None:
        return "'" + text if re.match(r"\s*[=+\-@]|[\t\r]", text) else text
    if text.startswith("("):
        return text + "\xa0"  # or a spreadsheet reads an accountant's negative number
    return text.replace("−", "-") if re.fullmatch(r"−[\d.,]+", text) else text


def _sheet_rows(document: Document) -> list[list[Cell]]:
    """The whole document as rows of cells, with a blank row between its parts."""
    rows: list[list[Cell]] = [[Cell(document.title)], []] if document.title else []
    for part in document.parts:
        if isinstance(part, TablePart):
            rows += [[Cell(caption_of(part))]] if part.caption else []
            rows += [list(row.cells) for row in unmerged(part)]
            rows += [*([Cell(note)] for note in part.notes), []]
        elif isinstance(part, Paragraph):
            rows += [[Cell(part.text)], []]
        elif isinstance(part, Definitions):
            rows += [*([Cell(term), Cell(meaning)] for term, meaning in part.entries), []]
    return rows[:-1]


def to_csv(document: Document) -> str:
    rows, buffer = _sheet_rows(document), io.StringIO()
    width = max(map(len, rows), default=0)
    csv.writer(buffer).writerows([*map(_field, row), *[""] * (width - len(row))] for row in rows)
    return buffer.getvalue()
