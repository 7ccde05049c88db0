"""A table as WordprocessingML, built directly: python-docx's cell by cell API is very slow."""

import re
from collections.abc import Iterator
from typing import Any

from docx.oxml import OxmlElement
from docx.oxml.ns import qn

from smreport.document.parts import Row
from smreport.document.text import Italic, pieces
from smreport.render.escaping import require_printable
from smreport.render.layout import GAP, INDENT, Layout, Placed

EM = 9  # points
_TWIPS = 20 * EM  # in an em
_BREAKS = {"\n": "br", "\t": "tab"}


def element(tag: str, *children: Any, **attributes: object) -> Any:
    """Children that are None or False are left out. Word needs them in the schema's order."""
    made = OxmlElement(f"w:{tag}", {qn(f"w:{key}"): str(v) for key, v in attributes.items()})
    made.extend(child for child in children if child is not None and child is not False)
    return made


def _content(text: str) -> Iterator[Any]:
    for part in filter(None, re.split(r"([\n\t])", require_printable(str(text)))):
        made = element(_BREAKS.get(part, "t"))
        if part not in _BREAKS:
            made.text = part
            made.set(qn("xml:space"), "preserve")
        yield made


def runs(text: str, *, bold: bool = False, italic: bool = False, raised: bool = False) -> list[Any]:
    made = []
    for piece in pieces(text) if text else ():
        looks = [element("b")] if bold else []
        looks += [element("i")] if italic or isinstance(piece, Italic) else []
        looks += [element("vertAlign", val="superscript")] if raised else []
        made.append(element("r", element("rPr", *looks) if looks else None, *_content(piece)))
    return made


def _paragraph(layout: Layout, row: Row, placed: Placed, style: str, keep: bool) -> Any:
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


def table_element(layout: Layout, style: str) -> Any:
    table, rows = layout.table, layout.table.rows
    scale = _TWIPS * min(1, layout.page / (layout.total + GAP))
    widths = [round((width + GAP) * scale) for width in layout.widths]
    margins = (element(side, w=60, type="dxa") for side in ("left", "right"))
    made = element(
        "tbl",
        element(
            "tblPr",
            element("tblW", w=sum(widths), type="dxa"),
            element("tblLayout", type="fixed"),
            element("tblCellMar", *margins),
        ),
        element("tblGrid", *(element("gridCol", w=width) for width in widths)),
    )
    head, starts = table.head, table.body_starts
    for number, (row, following) in enumerate(zip(rows, [*rows[1:], None], strict=True)):
        in_head = number < len(head)
        keep = len(rows) < 40 or in_head or row.heading or not following or following.continues
        line = element(
            "tr", element("trPr", element("cantSplit"), in_head and element("tblHeader"))
        )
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
                element("tcBorders", *borders) if borders else None,
            )
            line.append(element("tc", look, _paragraph(layout, row, placed, style, keep)))
        made.append(line)
    return made
