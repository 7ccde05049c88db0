"""smreport.combine."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Annotated, Any, Unpack

from smreport.api.options.declarations import NumberingOption, TemplateOption
from smreport.api.options.rules import TEXT, each
from smreport.api.options.verb import Option, verb
from smreport.api.output import Output
from smreport.compose.wording.presentation import numbered
from smreport.document.parts import Document, Paragraph, Part, Section, TablePart
from smreport.document.text import as_text
from smreport.errors import OptionError


class CombineOptions(NumberingOption, TemplateOption, total=False):
    title: Annotated[str | None, Option(None, TEXT, "The document's title.")]


class Combination(Output):
    """Several outputs and paragraphs as one document, with one run of numbers."""

    _pickled = ("_items",)

    def __init__(self, items: Sequence[Output | str], options: CombineOptions) -> None:
        self._items, self._title = items, as_text(options["title"] or "")
        self._prefix, self._templates = options["prefix"], options["templates"]
        self._sections = []

    @property
    def notes(self) -> list[str]:
        outputs = (item for item in self._items if isinstance(item, Output))
        return list(dict.fromkeys(note for output in outputs for note in output.notes))

    def _finished(self, *, for_author: bool) -> Document:
        """Each output keeps its own notes and style. The first sets the style of the captions."""
        documents = [
            _captioned(item._finished(for_author=for_author), item._caption)
            if isinstance(item, Output)
            else Document([Section("", [Paragraph(item)])])
            for item in self._items
        ]
        italic = next((own.italic_captions for own in documents if own.tables), False)
        sections = [section for own in documents for section in _sections(own)]
        return numbered(Document(sections, self._title, italic, self._prefix), always=True)


def _captioned(document: Document, caption: str) -> Document:
    """A table has no number without one."""

    def captioned(part: Part) -> Part:
        return (
            replace(part, caption=part.caption or caption) if isinstance(part, TablePart) else part
        )

    return document.map(captioned)


def _sections(document: Document) -> Iterator[Section]:
    """Its title becomes the first heading."""
    first, *others = document.sections
    title = document.title
    yield replace(
        first, title=f"{title}: {first.title}" if title and first.title else title or first.title
    )
    yield from others


@verb
def combine(items: Iterable[Any], **options: Unpack[CombineOptions]) -> Combination:
    """Join outputs and text into one document.

    Parameters
    ----------
    items
        What smreport's other functions return, and strings for paragraphs, in order.

    Returns
    -------
    Combination

    Examples
    --------
    >>> from smreport import describe, table
    >>> "Table A2" in combine([describe(full), "Text.", table(full)], prefix="A").to_markdown()
    True
    """
    given = each(items)
    for item in given:
        if not isinstance(item, Output | str):
            raise OptionError(
                f"combine got a {type(item).__name__}. Pass text, and what table, describe or "
                "another of smreport's functions returns."
            )
    if not any(isinstance(item, Output) for item in given):
        raise OptionError("combine needs at least one table or report. Pass a list of them.")
    found = Combination(given, options)
    labels = Counter(table.label for table in found._document.tables if table.label)
    if repeated := [label for label, count in labels.items() if count > 1]:
        raise OptionError(f"Two tables have the label {repeated[0]!r}. Give each its own.")
    return found
