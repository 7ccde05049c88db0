"""Joins several documents into one, with one run of numbers."""

from collections.abc import Sequence
from dataclasses import replace

from smreport.compose.wording.presentation import numbered
from smreport.document.parts import Document, Part, Section, TablePart


def with_default_caption(document: Document, caption: str) -> Document:
    """Give this caption to each table that has none, as a number is printed in the caption."""

    def captioned(part: Part) -> Part:
        if isinstance(part, TablePart) and not part.caption:
            return replace(part, caption=caption)
        return part

    return document.map(captioned)


def _sections_under_title(document: Document) -> list[Section]:
    """Return a document's sections, with its title moved into the first heading."""
    first, *others = document.sections
    if document.title and first.title:
        heading = f"{document.title}: {first.title}"
    else:
        heading = document.title or first.title
    return [replace(first, title=heading), *others]


def combined(documents: Sequence[Document], title: str, prefix: str) -> Document:
    """Join the documents. The first that has a table sets the style of all the captions."""
    with_tables = [document for document in documents if document.tables]
    italic_captions = with_tables[0].italic_captions if with_tables else False
    sections = [section for document in documents for section in _sections_under_title(document)]
    return numbered(Document(sections, title, italic_captions, prefix), always=True)
