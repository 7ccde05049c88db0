"""Aligned text for a terminal, and CSV."""

import csv
import io
import re
import textwrap
from collections.abc import Sequence
from itertools import zip_longest

from smreport.document.parts import Cell, Definitions, Document, Paragraph, Part, Row, TablePart
from smreport.render.measures import columns_of
from smreport.render.reshape import unmerged

# In characters.
_LINE_WIDTH = 96
_CELL_WIDTH = 44
_NARROWEST_NOTES = 72

_COLUMN_GAP = "   "
_ASCII = {
    "−": "-", "—": "-", "–": "-", "─": "-", "′": "'", "²": "2", "¹": "1", "×": "x", "ρ": "rho",
    "τ": "tau", "χ": "chi", "κ": "kappa", "α": "alpha", "λ": "lambda", "Δ": "d", "ℓ": "l", "₀": "0",
    "√": "sqrt", "†": "+", "‡": "!", "•": "<", "·": "*", "⁻": "^-",
}  # fmt: skip
_LIKE_A_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NEGATIVE_NUMBER = re.compile(r"−[\d.,]+")


def encodable(text: str, encoding: str) -> str:
    """Respell the symbols that a terminal's encoding lacks, where print() would raise."""
    respellings = {
        ord(symbol): spelling
        for symbol, spelling in _ASCII.items()
        if not symbol.encode(encoding, "ignore")
    }
    return text.translate(respellings).encode(encoding, "backslashreplace").decode(encoding)


def caption_of(table: TablePart) -> str:
    """Return a table's caption, after its number if it has one."""
    return f"Table {table.number}. {table.caption}" if table.number else table.caption


def _marked(cell: Cell) -> str:
    """Return a cell's text with its stars, and a bullet in place of bold type."""
    text = cell.text + cell.mark
    return f"{text} •" if cell.strong else text


def _wrapped(text: str, indent: str) -> list[str]:
    lines = []
    for paragraph in text.splitlines():
        lines += [indent + line for line in textwrap.wrap(paragraph, _CELL_WIDTH)]
    return lines or [""]


def _padded(line: str, width: int, is_prose: bool) -> str:
    spare = width - columns_of(line)
    before = 0 if is_prose else spare // 2
    return " " * before + line + " " * (spare - before)


def _column(rows: Sequence[Row], column: int, is_prose: bool) -> list[list[str]]:
    """Return each cell's lines, all of one width, with numbers lined up on their points."""
    cells = [row.cells[column] for row in rows]
    before_point = after_point = 0
    for cell in cells:
        if cell.point is not None:
            before_point = max(before_point, cell.point)
            after_point = max(after_point, len(_marked(cell)) - cell.point)

    blocks = []
    for row, cell in zip(rows, cells, strict=True):
        if cell.point is None:
            indent = "  " if row.indent and column == 0 else ""
            blocks.append(_wrapped(_marked(cell), indent))
        else:
            aligned = " " * (before_point - cell.point) + _marked(cell)
            blocks.append([aligned.ljust(before_point + after_point)])
    width = max(columns_of(line) for block in blocks for line in block)
    return [[_padded(line, width, is_prose) for line in block] for block in blocks]


def _table(table: TablePart) -> str:
    rows = unmerged(table)
    columns = [_column(rows, column, table.is_prose(column)) for column in range(table.width)]
    blanks = [" " * columns_of(column[0][0]) for column in columns]
    rule = "─" * len(_COLUMN_GAP.join(blanks))
    has_rule_above = {0, *table.body_starts}

    lines = [caption_of(table)] if table.caption else []
    for number, cells in enumerate(zip(*columns, strict=True)):
        if number in has_rule_above:
            lines.append(rule)
        for texts in zip_longest(*cells):
            filled = [text or blank for text, blank in zip(texts, blanks, strict=True)]
            lines.append(_COLUMN_GAP.join(filled).rstrip())
    lines.append(rule)
    notes_width = min(max(len(rule), _NARROWEST_NOTES), _LINE_WIDTH)
    lines += [textwrap.fill(note, notes_width) for note in table.notes]
    return "\n".join(lines)


def _as_text(part: Part) -> str | None:
    """Return a part as text, or None for a figure."""
    match part:
        case TablePart():
            return _table(part)
        case Paragraph():
            return textwrap.fill(part.text, _LINE_WIDTH)
        case Definitions():
            return "\n".join(
                textwrap.fill(f"{term}: {meaning}", _LINE_WIDTH, subsequent_indent="  ")
                for term, meaning in part.entries
            )
    return None


def _underlined(title: str, character: str) -> str:
    return f"{title}\n{character * columns_of(title)}"


def to_text(document: Document) -> str:
    """Return a document as aligned text, without its figures."""
    blocks = [_underlined(document.title, "=")] if document.title else []
    for section in document.sections:
        body = [text for text in map(_as_text, section.parts) if text is not None]
        if section.title and body:
            blocks.append(_underlined(section.title, "-"))
        blocks += body
    return "\n\n".join(blocks)


def _field(cell: Cell) -> str:
    """Return a cell as a field that a spreadsheet will not misread."""
    text = cell.text + cell.mark
    if cell.point is None:
        return "'" + text if _LIKE_A_FORMULA.match(text) else text
    if text.startswith("("):
        return text + "\xa0"  # or it is read as an accountant's negative number
    if _NEGATIVE_NUMBER.fullmatch(text):
        return text.replace("−", "-")
    return text


def _sheet_rows(document: Document) -> list[Sequence[Cell]]:
    """Return the whole document as rows of cells, with a blank row between its parts."""
    rows: list[Sequence[Cell]] = []
    if document.title:
        rows += [[Cell(document.title)], []]
    for part in document.parts:
        match part:
            case TablePart():
                if part.caption:
                    rows.append([Cell(caption_of(part))])
                rows += [row.cells for row in unmerged(part)]
                rows += [[Cell(note)] for note in part.notes]
            case Paragraph():
                rows.append([Cell(part.text)])
            case Definitions():
                rows += [[Cell(term), Cell(meaning)] for term, meaning in part.entries]
            case _:
                continue
        rows.append([])
    return rows[:-1]


def to_csv(document: Document) -> str:
    """Return a document as one sheet of CSV, with every row of the same length."""
    rows = _sheet_rows(document)
    width = max(map(len, rows), default=0)
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    for row in rows:
        fields = [_field(cell) for cell in row]
        writer.writerow(fields + [""] * (width - len(fields)))
    return buffer.getvalue()
