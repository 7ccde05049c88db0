"""Word, with native tables that an editor can change."""

import io
import re
import zipfile
from typing import Any

import docx
from docx.enum.section import WD_ORIENT
from docx.shared import Inches, Pt, RGBColor

from smreport.document.parts import Definitions, Document, Figure, Paragraph, TablePart
from smreport.render.escaping import require_printable
from smreport.render.layout import GAP, Layout
from smreport.render.markup import picture
from smreport.render.word_table import EM, element, parsed, runs, table_element

_SIZES = {"Normal": 11, "Title": 17, "Heading 1": 13, "Caption": 10}


def _write(paragraph: Any, text: str, *, bold: bool = False, italic: bool = False) -> None:
    paragraph._p.extend(parsed(*runs(text, bold=bold, italic=italic)))


def _blank() -> Any:
    """python-docx's, without its thumbnail and Word 2010's copy of the styles: half its bytes."""
    file = docx.Document()
    for links in (file.part.rels, file.part.package.rels):
        for key, link in list(links.items()):
            if link.reltype.endswith(("/stylesWithEffects", "/thumbnail")):
                del links[key]
    return file


class _Writer:
    def __init__(self, document: Document) -> None:
        self.document, self.file = document, _blank()
        page, styles = self.file.sections[0], self.file.styles
        page.left_margin = page.right_margin = Inches(1)
        for name, size in _SIZES.items():
            style = styles[name]
            style.element.get_or_add_rPr()._remove_rFonts()  # theme fonts would win over ours
            style.font.name, style.font.size = "Times New Roman", Pt(size)
            style.font.color.rgb = RGBColor(0, 0, 0)
            style.font.bold = name in ("Title", "Heading 1")
            style.paragraph_format.space_after = Pt(5)
            for border in style.element.xpath(".//w:pBdr"):
                border.getparent().remove(border)
        styles["Caption"].paragraph_format.space_before = Pt(10)
        for name, before, after in (("Table Text", 1, 1), ("Table Note", 3, 0)):
            style = styles.add_style(name, styles["Normal"].type)
            style.base_style, style.font.size = styles["Normal"], Pt(EM)
            look = style.paragraph_format
            look.space_before, look.space_after, look.line_spacing = Pt(before), Pt(after), 1
        self.cell_style = styles["Table Text"].style_id
        properties = self.file.core_properties
        properties.author = properties.comments = ""
        properties.title = require_printable(str(document.title))[:255]

    def caption(self, kind: str, number: str | None, text: str) -> Any:
        paragraph, italic = self.file.add_paragraph(style="Caption"), self.document.italic_captions
        if number:
            _write(paragraph, f"{kind} {number}" + ("\n" if italic else ". "), bold=True)
        _write(paragraph, text, italic=italic)
        return paragraph

    def panel(self, layout: Layout) -> None:
        table = layout.table
        self.file.element.body.sectPr.addprevious(table_element(layout, self.cell_style))
        for note in table.notes:
            paragraph = self.file.add_paragraph(style="Table Note")
            paragraph.paragraph_format.right_indent = Pt(
                max(layout.page - layout.total - GAP, 0) * EM
            )
            _write(paragraph, note)
        self.file.add_paragraph(style="Table Note")

    def table(self, table: TablePart) -> None:
        for layout in Layout(table).panels():
            if table.caption or table.label or layout.continued:
                caption = self.caption(
                    "Table", table.number, "(continued)" if layout.continued else table.caption
                )
                caption.paragraph_format.keep_with_next = True
                if layout.table.label:
                    name = re.sub(r"\W", "_", layout.table.label)[:40]
                    mark = len(self.file.tables)
                    start = element("bookmarkStart", id=mark, name=name)
                    caption._p.extend(parsed(start, element("bookmarkEnd", id=mark)))
            self.panel(layout)

    def turn(self, *, landscape: bool) -> None:
        """What follows is on a page of this orientation."""
        page = self.file.sections[-1]
        wanted = WD_ORIENT.LANDSCAPE if landscape else WD_ORIENT.PORTRAIT
        if page.orientation != wanted:
            page = self.file.add_section() if self.file.paragraphs else page
            page.orientation, page.page_width, page.page_height = (
                wanted,
                page.page_height,
                page.page_width,
            )

    def figure(self, figure: Figure) -> None:
        paragraph = self.file.add_paragraph()
        paragraph.paragraph_format.keep_with_next = True
        shape = paragraph.add_run().add_picture(io.BytesIO(picture(figure, "png")))
        shape._inline.docPr.set("descr", require_printable(figure.alt))
        self.caption("Figure", figure.number, figure.caption)

    def write(self) -> None:
        if self.document.title:
            _write(self.file.add_paragraph(style="Title"), self.document.title)
        for section in self.document.sections:
            for place, part in enumerate(section.parts):
                self.turn(landscape=isinstance(part, TablePart) and part.landscape)
                if section.title and not place:
                    _write(self.file.add_heading(level=1), section.title)
                if isinstance(part, Paragraph):
                    _write(self.file.add_paragraph(), part.text)
                elif isinstance(part, Definitions):
                    for term, meaning in part.entries:
                        paragraph = self.file.add_paragraph(style="Table Note")
                        _write(paragraph, term, bold=True)
                        _write(paragraph, f"\u2003{meaning}")
                elif isinstance(part, TablePart):
                    self.table(part)
                else:
                    self.figure(part)


def to_word(document: Document) -> bytes:
    writer, stamped, undated = _Writer(document), io.BytesIO(), io.BytesIO()
    writer.write()
    writer.file.save(stamped)
    with zipfile.ZipFile(stamped) as source, zipfile.ZipFile(undated, "w") as target:
        for name in source.namelist():  # the same report must give the same bytes
            target.writestr(zipfile.ZipInfo(name), source.read(name), zipfile.ZIP_DEFLATED)
    return undated.getvalue()
