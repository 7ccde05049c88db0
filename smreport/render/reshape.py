"""Rearranges a table's cells for a page or a format that cannot take it as it is."""

from dataclasses import replace

from smreport.document.parts import BLANK, Cell, Row, TablePart
from smreport.document.text import spans


def _cut_row(row: Row, stubs: int, start: int, stop: int) -> Row:
    """Keep a row's stubs, and as much of each other cell as lies from `start` up to `stop`."""
    cells = list(row.cells[:stubs])
    column = stubs
    for cell in row.cells[stubs:]:
        overlap = min(column + cell.span, stop) - max(column, start)
        if overlap > 0:
            cells.append(cell._replace(span=overlap))
        column += cell.span
    return row._replace(cells=cells)


def columns_between(table: TablePart, start: int, stop: int) -> TablePart:
    """Return one part of a wide table. The first part has the label, and the last the notes."""

    def cut(row: Row) -> Row:
        return _cut_row(row, table.stubs, start, stop)

    prose = [column - start + table.stubs for column in table.prose if start <= column < stop]
    return replace(
        table,
        spanners=[cut(row) for row in table.spanners],
        header=[cut(row) for row in table.header],
        bodies=[[cut(row) for row in body] for body in table.bodies],
        prose=tuple(prose),
        notes=table.notes if stop == table.width else (),
        label=table.label if start == table.stubs else None,
    )


def _cell_per_column(row: Row, width: int, *, repeat: bool) -> Row:
    """Split merged cells. The further columns of each repeat it, or are blank."""
    cells = []
    for cell in row.cells:
        if cell.span == 1:
            cells.append(cell)
            continue
        single = cell._replace(span=1)
        filler = single if repeat else BLANK
        cells += [single, *[filler] * (cell.span - 1)]
    return row._replace(cells=cells + [BLANK] * (width - len(cells)))


def _moved_to_stub(row: Row, table: TablePart) -> Row:
    """Move a heading that spans every column into the stub, so that it is said only once."""
    stub = row.cells[0].text
    last = row.cells[-1]
    if last.span == 1 or last.span < table.width - table.stubs:
        return row
    return Row([Cell(spans(stub, ": ", last.text) if stub else last.text)])


def unmerged(table: TablePart) -> list[Row]:
    """Return the rows for a format with one header row and no merged cells.

    The columns' names come first, and the other header rows follow as ordinary rows.
    """
    names, *other_headers = table.header
    head = [names, *(_moved_to_stub(row, table) for row in [*table.spanners, *other_headers])]
    rows = [_cell_per_column(row, table.width, repeat=True) for row in head]
    for body in table.bodies:
        rows += [_cell_per_column(row, table.width, repeat=False) for row in body]
    return rows
