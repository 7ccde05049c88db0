"""The verb `combine`, and the Combination that it returns."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Annotated, Any, Unpack

from smreport.api.options.declarations import NumberingOption, TemplateOption
from smreport.api.options.rules import TEXT, each
from smreport.api.options.verb import Option, verb
from smreport.api.output import Output
from smreport.compose.combination import combined, with_default_caption
from smreport.document.parts import Document, Paragraph, Section
from smreport.document.text import as_text
from smreport.errors import OptionError


class CombineOptions(NumberingOption, TemplateOption, total=False):
    title: Annotated[str | None, Option(None, TEXT, "The document's title.")]


class Combination(Output):
    """Several outputs and paragraphs as one document, with one run of numbers."""

    _pickled = ("_items",)

    def __init__(self, items: Sequence[Output | str], options: CombineOptions) -> None:
        self._items = items
        self._title = as_text(options["title"] or "")
        self._prefix = options["prefix"]
        self._templates = options["templates"]
        self._sections = []  # they are its items'

    @property
    def notes(self) -> list[str]:
        outputs = (item for item in self._items if isinstance(item, Output))
        return list(dict.fromkeys(note for output in outputs for note in output.notes))

    def _finished(self, *, for_author: bool) -> Document:
        """Finish each output on its own, so that it keeps its notes and style, and join them."""
        documents = []
        for item in self._items:
            if isinstance(item, Output):
                document = item._finished(for_author=for_author)
                documents.append(with_default_caption(document, item._caption))
            else:
                documents.append(Document([Section("", [Paragraph(item)])]))
        return combined(documents, self._title, self._prefix)


def _check_items(items: Sequence[Any]) -> None:
    for item in items:
        if not isinstance(item, Output | str):
            raise OptionError(
                f"combine got a {type(item).__name__}. Pass text, and what table, describe or "
                "another of smreport's functions returns."
            )
    if not any(isinstance(item, Output) for item in items):
        raise OptionError("combine needs at least one table or report. Pass a list of them.")


def _check_labels(document: Document) -> None:
    """Refuse a label that two tables share, as a cross-reference could mean either."""
    counts = Counter(table.label for table in document.tables if table.label)
    for label, count in counts.items():
        if count > 1:
            raise OptionError(f"Two tables have the label {label!r}. Give each its own.")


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
    _check_items(given)
    combination = Combination(given, options)
    _check_labels(combination._document)
    return combination
