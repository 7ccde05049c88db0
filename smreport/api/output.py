"""The base of every object that a verb returns: it prints, shows itself and saves."""

import sys
from collections.abc import Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, ClassVar

import numpy as np

from smreport.api.options.rules import FLAG
from smreport.api.options.verb import Option, verb
from smreport.compose.wording.presentation import (
    Presentation,
    notes_of,
    numbered,
    with_notes_joined,
)
from smreport.document.parts import Document, Section
from smreport.errors import OptionError
from smreport.render import files, plain
from smreport.render.escaping import for_quarto
from smreport.render.markup import Folder, embedded, render

Floats = Annotated[
    bool, Option(True, FLAG, "False gives each LaTeX table as a bare tabular, with no caption.")
]

_ALWAYS_PICKLED = ("_title", "_prefix", "_advice", "_templates", "_presentation", "_sections")


class Output:
    """Sections of tables, text and figures, which can be written in any format."""

    # A subclass either sets `_sections`, or defines `_compose` to have them made when first shown.
    # It may set `_presentation`, and any of these:
    _title = ""  # with one, it is a whole document and not a fragment
    _prefix = ""  # of the numbers of its tables and figures
    _caption = "Results"  # for a table that has none, once `combine` has to number it
    _advice: Sequence[str] = ()  # for the author, in `notes` only
    _templates: Folder = None
    _pickled: ClassVar[tuple[str, ...]] = ()  # the attributes that its own methods need

    def __getstate__(self) -> dict[str, Any]:
        """Compute and keep the findings, but not the fits, which are large and may not pickle."""
        with np.errstate(all="ignore"):
            return {name: getattr(self, name) for name in (*_ALWAYS_PICKLED, *self._pickled)}

    @cached_property
    def _presentation(self) -> Presentation:
        return Presentation()

    def _compose(self) -> Sequence[Section]:
        raise NotImplementedError

    @cached_property
    def _sections(self) -> Sequence[Section]:
        with np.errstate(all="ignore"):
            return self._compose()

    def _finished(self, *, for_author: bool) -> Document:
        """Join each table's notes, and number the tables and figures."""
        style = self._presentation.style
        document = Document(self._sections, self._title, style.italic_captions, self._prefix)
        return numbered(with_notes_joined(document, style, for_author=for_author))

    @cached_property
    def _document(self) -> Document:
        """Return what is exported, which leaves out the advice to the author."""
        return self._finished(for_author=False)

    @cached_property
    def _authors_copy(self) -> Document:
        """Return what a console or a notebook shows, advice included."""
        return self._finished(for_author=True)

    @property
    def notes(self) -> list[str]:
        """Everything that the exported tables say beneath them, and advice for the author."""
        parts = (part for section in self._sections for part in section.parts)
        return [*notes_of(parts), *self._advice]

    def _is_standalone(self, asked: bool | None) -> bool:
        return bool(self._title) if asked is None else asked

    def _render(
        self, language: str, *, templates: Folder, standalone: bool | None, **context: Any
    ) -> str:
        return render(
            self._document,
            language,
            templates or self._templates,
            standalone=self._is_standalone(standalone),
            **context,
        )

    @verb
    def to_html(self, *, standalone: bool | None = None, templates: Folder = None) -> str:
        """Self-contained HTML: by default a whole page for a report, and otherwise a fragment."""
        return self._render(
            "html", templates=templates, standalone=standalone, figure_source=embedded
        )

    @verb
    def to_markdown(self, *, templates: Folder = None) -> str:
        """GitHub Markdown. Figures need files, so only `save` includes them."""
        return self._render("md", templates=templates, standalone=None)

    @verb
    def to_latex(
        self, *, standalone: bool | None = None, templates: Folder = None, float: Floats = True
    ) -> str:
        r"""A whole document, or a fragment to \input whose first line names its packages."""
        return self._render("tex", templates=templates, standalone=standalone, bare=not float)

    @verb
    def to_typst(self, *, standalone: bool | None = None, templates: Folder = None) -> str:
        """A whole document, or a fragment to #include."""
        return self._render("typ", templates=templates, standalone=standalone)

    @verb
    def save(
        self,
        path: str | PathLike[str],
        *,
        standalone: bool | None = None,
        templates: Folder = None,
        float: Floats = True,
    ) -> Path:
        """Write .html, .md, .tex, .typ, .pdf, .docx, .xlsx, .csv or .txt, and return the path."""
        target = Path(path).expanduser()
        if not float and target.suffix.lower() != ".tex":
            raise OptionError("float=False is for LaTeX. Save as .tex, or leave it out.")
        files.save(
            self._document,
            target,
            templates or self._templates,
            standalone=self._is_standalone(standalone),
            bare=not float,
        )
        return target

    def __repr__(self) -> str:
        encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
        return plain.encodable(plain.to_text(self._authors_copy), encoding)

    def _repr_html_(self) -> str:
        return render(self._authors_copy, "html", self._templates, embedded)

    def _repr_markdown_(self) -> str:
        """Return Markdown, which Quarto prefers for every format but HTML."""
        return for_quarto(self.to_markdown())

    def _repr_latex_(self) -> str:
        """Return LaTeX for nbconvert and Quarto, whose preambles have no dcolumn."""
        return self._render("tex", templates=None, standalone=False, portable=True)
