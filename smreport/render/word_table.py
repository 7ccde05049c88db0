"""A table as WordprocessingML, written directly: python-docx's cell by cell API is very slow.

Word needs an element's children in the order of its schema, which is the order used here.
"""

import re
from collections.abc import Iterator
from typing import Any
from xml.sax.saxutils import escape

from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from smreport.document.parts import Row
from smreport.document.text import Italic, pieces
from smreport.render.alignment import Placed
from smreport.render.escaping import require_printable
from smreport.render.layout import GAP, INDENT, Layout
from smreport.render.measures import DIGIT

EM = 9  # points
_TWIPS_PER_EM = 20 * EM
_CELL_MARGIN = 60  # twips
# In eighths of a point.
_THICK_RULE = 8
_THIN_RULE = 4
_LONG_TABLE = 40  # rows; a shorter table stays on one page
_BREAKS = {"\n": "br", "\t": "tab"}
_RETURN = {"\r": "&#13;"}  # or XML would read it as a line feed


def element(tag: str, *children: str, **attributes: object) -> str:
    """Return an element as XML. Attributes are not escaped, so none may hold users' text."""
    written = "".join([f' w:{key}="{value}"' for key, value in attributes.items()])
    return f"<w:{tag}{written}>{''.join(children)}</w:{tag}>"


def parsed(*elements: str) -> list[Any]:
    """Turn XML into elements that python-docx can insert."""
    return list(parse_xml(f"<w:body {nsdecls('w')}>{''.join(elements)}</w:body>"))


def _content(text: str) -> Iterator[str]:
    """Yield the text of a run, with its line breaks and tabs as elements."""
    for part in re.split(r"([\n\t])", require_printable(str(text))):
        if part in _BREAKS:
            yield element(_BREAKS[part])
        elif part:
            yield f'<w:t xml:space="preserve">{escape(part, _RETURN)}</w:t>'


def runs(text: str, *, bold: bool = False, italic: bool = False, raised: bool = False) -> list[str]:
    """Return a run for each piece of the text."""
    if not text:
        return []
    elements = []
    for piece in pieces(text):
        looks = []
        if bold:
            looks.append(element("b"))
        if italic or isinstance(piece, Italic):
            looks.append(element("i"))
        if raised:
            looks.append(element("vertAlign", val="superscript"))
        properties = element("rPr", *looks) if looks else ""
        elements.append(element("r", properties, *_content(piece)))
    return elements


def _paragraph(layout: Layout, row: Row, placed: Placed, style: str, keep_with_next: bool) -> str:
    """Return a cell's paragraph. A number is indented on one side, to line up its point."""
    cell, column, shift = placed
    indent = INDENT if row.indent and column == 0 else (shift or 0) * DIGIT
    twips = round(abs(indent) * _TWIPS_PER_EM)
    properties = [element("pStyle", val=style)]
    if keep_with_next:
        properties.append(element("keepNext"))
    if indent > 0:
        properties.append(element("ind", left=twips))
    elif indent < 0:
        properties.append(element("ind", right=twips))
    if not layout.is_prose(column):
        properties.append(element("jc", val="center"))
    text = runs(cell.text, bold=cell.strong, italic=row.heading)
    return element("p", element("pPr", *properties), *text, *runs(cell.mark, raised=True))


def _cell_properties(width: int, span: int, rules: dict[str, int]) -> str:
    """Return a cell's width and borders. `rules` gives the thickness on each ruled side."""
    properties = [element("tcW", w=width, type="dxa")]
    if span > 1:
        properties.append(element("gridSpan", val=span))
    if rules:
        borders = [element(side, val="single", sz=size) for side, size in rules.items()]
        properties.append(element("tcBorders", *borders))
    return element("tcPr", *properties)


def _row_properties(in_head: bool) -> str:
    if in_head:  # repeated on every page
        return element("trPr", element("cantSplit"), element("tblHeader"))
    return element("trPr", element("cantSplit"))


def _rows(layout: Layout, widths: list[int], style: str) -> Iterator[str]:
    table = layout.table
    rows = table.rows
    head = table.head
    underlined_rows = {number for number, (_, is_ruled) in enumerate(head) if is_ruled}
    rows_before_a_body = {start - 1 for start in table.body_starts}
    is_short = len(rows) < _LONG_TABLE

    for number, row in enumerate(rows):
        in_head = number < len(head)
        is_last = number == len(rows) - 1
        keep_with_next = is_short or in_head or row.heading or is_last or rows[number + 1].continues
        cells = []
        for placed in layout.place(row):
            cell, column, _ = placed
            is_underlined = number in underlined_rows and column > 0 and cell.text != ""
            rules = {}
            if number == 0:
                rules["top"] = _THICK_RULE
            if is_last:
                rules["bottom"] = _THICK_RULE
            elif number in rows_before_a_body or is_underlined:
                rules["bottom"] = _THIN_RULE
            span = table.width if len(row.cells) == 1 else cell.span
            properties = _cell_properties(sum(widths[column : column + span]), span, rules)
            paragraph = _paragraph(layout, row, placed, style, keep_with_next)
            cells.append(element("tc", properties, paragraph))
        yield element("tr", _row_properties(in_head), *cells)


def table_element(layout: Layout, style: str) -> Any:
    """Return a table whose cells' paragraphs have the style with this id."""
    scale = _TWIPS_PER_EM * min(1, layout.page / (layout.total + GAP))
    widths = [round((width + GAP) * scale) for width in layout.widths]
    margins = [element(side, w=_CELL_MARGIN, type="dxa") for side in ("left", "right")]
    properties = element(
        "tblPr",
        element("tblW", w=sum(widths), type="dxa"),
        element("tblLayout", type="fixed"),
        element("tblCellMar", *margins),
    )
    grid = element("tblGrid", *(element("gridCol", w=width) for width in widths))
    return parsed(element("tbl", properties, grid, *_rows(layout, widths, style)))[0]
