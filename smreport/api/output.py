"""What every returned object can do."""

import sys
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from smreport.api.verb import verb
from smreport.compose.presentation import Presentation, finish, notes_of
from smreport.core.lazy import lazy
from smreport.document.parts import Document, Section
from smreport.render import files, plain
from smreport.render.escaping import for_any_font
from smreport.render.markup import Folder, embedded, render


class Output:
    _title = ""
    _templates: Folder = None
    _pickled: ClassVar[tuple[str, ...]] = ()  # what its own methods need, computed if it is lazy

    def __getstate__(self) -> dict[str, Any]:
        """Findings only: the fits hold the user's results, which are large and may not pickle."""
        names = ("_title", "_templates", "_presentation", "_sections", *self._pickled)
        with np.errstate(all="ignore"):
            return {name: getattr(self, name) for name in names}

    @lazy
    def _presentation(self) -> Presentation:
        return Presentation()

    def _compose(self) -> Sequence[Section]:
        raise NotImplementedError

    @lazy
    def _sections(self) -> Sequence[Section]:
        with np.errstate(all="ignore"):
            return self._compose()

    @lazy
    def _document(self) -> Document:
        return finish(self._sections, self._presentation, self._title, for_author=False)

    @lazy
    def _authors_copy(self) -> Document:
        return finish(self._sections, self._presentation, self._title, for_author=True)

    @property
    def notes(self) -> list[str]:
        """Everything that the exported tables say beneath them, and advice for the author."""
        return notes_of(part for section in self._sections for part in section.parts)

    def _render(
        self, language: str, templates: Folder, standalone: bool | None, **more: Any
    ) -> str:
        whole = bool(self._title) if standalone is None else standalone
        return render(
            self._document, language, templates or self._templates, standalone=whole, **more
        )

    @verb
    def to_html(self, *, standalone: bool | None = None, templates: Folder = None) -> str:
        """Self-contained HTML: by default a whole page for a report, and otherwise a fragment."""
        return self._render("html", templates, standalone, figure_source=embedded)

    @verb
    def to_markdown(self, *, templates: Folder = None) -> str:
        """GitHub Markdown. Figures need files, so only `save` includes them."""
        return self._render("md", templates, None)

    @verb
    def to_latex(self, *, standalone: bool | None = None, templates: Folder = None) -> str:
        r"""A whole document, or a fragment to \input whose first line names its packages."""
        return self._render("tex", templates, standalone)

    @verb
    def to_typst(self, *, standalone: bool | None = None, templates: Folder = None) -> str:
        """A whole document, or a fragment to #include."""
        return self._render("typ", templates, standalone)

    @verb
    def save(
        self, path: str | PathLike[str], *, standalone: bool | None = None, templates: Folder = None
    ) -> Path:
        """Write .html, .md, .tex, .typ, .pdf, .docx, .xlsx, .csv or .txt, and return the path."""
        target = Path(path).expanduser()
        whole = bool(self._title) if standalone is None else standalone
        files.save(self._document, target, templates or self._templates, whole)
        return target

    def __repr__(self) -> str:
        return plain.encodable(
            plain.to_text(self._authors_copy), getattr(sys.stdout, "encoding", None) or "utf-8"
        )

    def _repr_html_(self) -> str:
        return render(self._authors_copy, "html", self._templates, embedded)

    def _repr_markdown_(self) -> str:
        """Quarto prefers this form for everything but HTML."""
        return for_any_font(self.to_markdown())

    def _repr_latex_(self) -> str:
        """For nbconvert and Quarto, whose preambles have no dcolumn."""
        return self._render("tex", None, False, portable=True)
