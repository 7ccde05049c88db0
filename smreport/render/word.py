"""Word, with native tables that an editor can change."""

import io
import re
import zipfile
from typing import Any

import docx
from docx.enum.section import WD_ORIENT
from docx.shared import Inches, Pt, RGBColor

from smreport.document.parts import Definitions, Document, Figure, Paragraph, Part, TablePart
from smreport.render.escaping import require_printable
from smreport.render.layout import GAP, Layout
from smreport.render.markup import picture
from smreport.render.word_table import EM, element, parsed, runs, table_element

_FONT_SIZES = {"Normal": 11, "Title": 17, "Heading 1": 13, "Caption": 10}
# Word's limits, in characters.
_LONGEST_TITLE = 255
_LONGEST_BOOKMARK = 40


def _add_text(paragraph: Any, text: str, *, bold: bool = False, italic: bool = False) -> None:
    paragraph._p.extend(parsed(*runs(text, bold=bold, italic=italic)))


def _blank_file() -> Any:
    """Return python-docx's blank file, less its thumbnail and Word 2010's copy of the styles.

    Those two are half of its bytes.
    """
    file = docx.Document()
    for links in (file.part.rels, file.part.package.rels):
        for key, link in list(links.items()):
            if link.reltype.endswith(("/stylesWithEffects", "/thumbnail")):
                del links[key]
    return file


def _restyle_built_ins(styles: Any) -> None:
    """Set Word's own styles in plain black Times."""
    for name, size in _FONT_SIZES.items():
        style = styles[name]
        style.element.get_or_add_rPr()._remove_rFonts()  # theme fonts would win over the name
        style.font.name = "Times New Roman"
        style.font.size = Pt(size)
        style.font.color.rgb = RGBColor(0, 0, 0)
        style.font.bold = name in ("Title", "Heading 1")
        style.paragraph_format.space_after = Pt(5)
        for border in style.element.xpath(".//w:pBdr"):
            border.getparent().remove(border)
    styles["Caption"].paragraph_format.space_before = Pt(10)


def _add_table_style(styles: Any, name: str, *, before: int, after: int) -> Any:
    """Add a style in a table's small type, with so many points of space before and after."""
    style = styles.add_style(name, styles["Normal"].type)
    style.base_style = styles["Normal"]
    style.font.size = Pt(EM)
    style.paragraph_format.space_before = Pt(before)
    style.paragraph_format.space_after = Pt(after)
    style.paragraph_format.line_spacing = 1
    return style


class _Writer:
    """Adds the parts of a document to the end of a Word file."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.file = _blank_file()
        page = self.file.sections[0]
        page.left_margin = page.right_margin = Inches(1)
        styles = self.file.styles
        _restyle_built_ins(styles)
        self.cell_style = _add_table_style(styles, "Table Text", before=1, after=1).style_id
        _add_table_style(styles, "Table Note", before=3, after=0)
        properties = self.file.core_properties
        properties.author = properties.comments = ""
        properties.title = require_printable(str(document.title))[:_LONGEST_TITLE]

    def add_caption(self, kind: str, number: str | None, text: str) -> Any:
        paragraph = self.file.add_paragraph(style="Caption")
        italic = self.document.italic_captions
        if number:
            separator = "\n" if italic else ". "
            _add_text(paragraph, f"{kind} {number}{separator}", bold=True)
        _add_text(paragraph, text, italic=italic)
        return paragraph

    def add_bookmark(self, paragraph: Any, label: str) -> None:
        name = re.sub(r"\W", "_", label)[:_LONGEST_BOOKMARK]
        number = len(self.file.tables)
        start = element("bookmarkStart", id=number, name=name)
        paragraph._p.extend(parsed(start, element("bookmarkEnd", id=number)))

    def add_panel(self, layout: Layout) -> None:
        """Add a table that fits the page, with its notes no wider than it."""
        self.file.element.body.sectPr.addprevious(table_element(layout, self.cell_style))
        spare_ems = max(layout.page - layout.total - GAP, 0)
        for note in layout.table.notes:
            paragraph = self.file.add_paragraph(style="Table Note")
            paragraph.paragraph_format.right_indent = Pt(spare_ems * EM)
            _add_text(paragraph, note)
        self.file.add_paragraph(style="Table Note")

    def add_table(self, table: TablePart) -> None:
        for panel in Layout(table).panels():
            if table.caption or table.label or panel.continued:
                text = "(continued)" if panel.continued else table.caption
                caption = self.add_caption("Table", table.number, text)
                caption.paragraph_format.keep_with_next = True
                if panel.table.label:
                    self.add_bookmark(caption, panel.table.label)
            self.add_panel(panel)

    def add_figure(self, figure: Figure) -> None:
        paragraph = self.file.add_paragraph()
        paragraph.paragraph_format.keep_with_next = True
        shape = paragraph.add_run().add_picture(io.BytesIO(picture(figure, "png")))
        shape._inline.docPr.set("descr", require_printable(figure.alt))
        self.add_caption("Figure", figure.number, figure.caption)

    def add_part(self, part: Part) -> None:
        match part:
            case Paragraph():
                _add_text(self.file.add_paragraph(), part.text)
            case Definitions():
                for term, meaning in part.entries:
                    paragraph = self.file.add_paragraph(style="Table Note")
                    _add_text(paragraph, term, bold=True)
                    _add_text(paragraph, f"\N{EM SPACE}{meaning}")
            case TablePart():
                self.add_table(part)
            case Figure():
                self.add_figure(part)

    def turn_page(self, *, landscape: bool) -> None:
        """Make sure that what follows is on a page of this orientation."""
        page = self.file.sections[-1]
        orientation = WD_ORIENT.LANDSCAPE if landscape else WD_ORIENT.PORTRAIT
        if page.orientation == orientation:
            return
        if self.file.paragraphs:
            page = self.file.add_section()
        page.orientation = orientation
        page.page_width, page.page_height = page.page_height, page.page_width

    def write(self) -> None:
        if self.document.title:
            _add_text(self.file.add_paragraph(style="Title"), self.document.title)
        for section in self.document.sections:
            for place, part in enumerate(section.parts):
                self.turn_page(landscape=isinstance(part, TablePart) and part.landscape)
                if section.title and place == 0:  # after the turn, to stay with its first part
                    _add_text(self.file.add_heading(level=1), section.title)
                self.add_part(part)


def _without_dates(archive: io.BytesIO) -> bytes:
    """Copy a zip archive without its timestamps, so that a report always gives the same bytes."""
    copy = io.BytesIO()
    with zipfile.ZipFile(archive) as source, zipfile.ZipFile(copy, "w") as target:
        for name in source.namelist():
            target.writestr(zipfile.ZipInfo(name), source.read(name), zipfile.ZIP_DEFLATED)
    return copy.getvalue()


def to_word(document: Document) -> bytes:
    """Return a document as a .docx file."""
    writer = _Writer(document)
    writer.write()
    archive = io.BytesIO()
    writer.file.save(archive)
    return _without_dates(archive)
