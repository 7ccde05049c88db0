"""A table as WordprocessingML, written directly: python-docx's cell by cell API is very slow."""

import re
from collections.abc import Iterator
from typing import Any, Literal
from xml.sax.saxutils import escape

from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from smreport.document.parts import Row
from smreport.document.text import Italic, pieces
from smreport.render.escaping import require_printable
from smreport.render.layout import GAP, INDENT, Layout, Placed

EM = 9  # points
_TWIPS = 20 * EM  # in an em
_BREAKS = {"\n": "br", "\t": "tab"}
_RETURN = {"\r": "&#13;"}  # or XML would read it as a line feed


def element(tag: str, *children: str | Literal[False], **attributes: object) -> str:
    """Children that are False are left out. Word needs them in the schema's order.

    Attributes are not escaped, so none may hold users' text.
    """
    written = "".join([f' w:{key}="{value}"' for key, value in attributes.items()])
    return f"<w:{tag}{written}>{''.join([child for child in children if child])}</w:{tag}>"


def parsed(*elements: str) -> list[Any]:
    return list(parse_xml(f"<w:body {nsdecls('w')}>{''.join(elements)}</w:body>"))


def _content(text: str) -> Iterator[str]:
    for part in filter(None, re.split(r"([\n\t])", require_printable(str(text)))):
        if part in _BREAKS:
            yield element(_BREAKS[part])
        else:
            yield f'<w:t xml:space="preserve">{escape(part, _RETURN)}</w:t>'


def runs(text: str, *, bold: bool = False, italic: bool = False, raised: bool = False) -> list[str]:
    made = []
    for piece in pieces(text) if text else ():
        looks = [element("b")] if bold else []
        looks += [element("i")] if italic or isinstance(piece, Italic) else []
        looks += [element("vertAlign", val="superscript")] if raised else []
        made.append(element("r", bool(looks) and element("rPr", *looks), *_content(piece)))
    return made


def _paragraph(layout: Layout, row: Row, placed: Placed, style: str, keep: bool) -> str:
    cell, column, shift = placed
    indent = INDENT if row.indent and not column else (shift or 0) / 2
    side = {"left" if indent > 0 else "right": round(abs(indent) * _TWIPS)}
    look = element(
        "pPr",
        element("pStyle", val=style),
        keep and element("keepNext"),
        indent != 0 and element("ind", **side),
        not layout.is_prose(column) and element("jc", val="center"),
    )
    text = runs(cell.text, bold=cell.strong, italic=row.heading)
    return element("p", look, *text, *runs(cell.mark, raised=True))


def _rows(layout: Layout, widths: list[int], style: str) -> Iterator[str]:
    table, rows = layout.table, layout.table.rows
    head, starts = table.head, table.body_starts
    for number, (row, following) in enumerate(zip(rows, [*rows[1:], None], strict=True)):
        in_head = number < len(head)
        keep = len(rows) < 40 or in_head or row.heading or not following or following.continues
        line = [element("trPr", element("cantSplit"), in_head and element("tblHeader"))]
        for placed in layout.place(row):
            cell, column, _ = placed
            span = table.width if len(row.cells) == 1 else cell.span
            thin = number + 1 in starts or (in_head and head[number][1] and column and cell.text)
            rules = {"top": 8 * (number == 0), "bottom": 4 * bool(thin) if following else 8}
            borders = [element(side, val="single", sz=size) for side, size in rules.items() if size]
            look = element(
                "tcPr",
                element("tcW", w=sum(widths[column : column + span]), type="dxa"),
                span > 1 and element("gridSpan", val=span),
                bool(borders) and element("tcBorders", *borders),
            )
            line.append(element("tc", look, _paragraph(layout, row, placed, style, keep)))
        yield element("tr", *line)


def table_element(layout: Layout, style: str) -> Any:
    scale = _TWIPS * min(1, layout.page / (layout.total + GAP))
    widths = [round((width + GAP) * scale) for width in layout.widths]
    margins = (element(side, w=60, type="dxa") for side in ("left", "right"))
    look = element(
        "tblPr",
        element("tblW", w=sum(widths), type="dxa"),
        element("tblLayout", type="fixed"),
        element("tblCellMar", *margins),
    )
    grid = element("tblGrid", *(element("gridCol", w=width) for width in widths))
    return parsed(element("tbl", look, grid, *_rows(layout, widths, style)))[0]
