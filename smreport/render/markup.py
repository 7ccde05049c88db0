"""HTML, Markdown, LaTeX and Typst, through the Jinja templates."""

import base64
import io
import json
import re
import threading
from collections.abc import Callable
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

import jinja2

from smreport.document.parts import Document, Figure
from smreport.errors import OptionError, unknown
from smreport.render import escaping, latex
from smreport.render.layout import GAP, Layout
from smreport.render.pipe_table import pipe_grid

Folder = str | PathLike[str] | None
_BUILT_IN = jinja2.PackageLoader("smreport")
# Without these, a figure would not give the same bytes twice.
_UNDATED = {"pdf": {"CreationDate": None}, "png": {"Software": None}, "svg": {"Date": None}}
# Jinja's braces would clash with LaTeX's.
_TEX_DELIMITERS: dict[str, Any] = {
    "block_start_string": "((*",
    "block_end_string": "*))",
    "variable_start_string": "(((",
    "variable_end_string": ")))",
    "comment_start_string": "((=",
    "comment_end_string": "=))",
}
_DRAWING = threading.Lock()  # matplotlib's settings are shared by every thread
_FIGURE_SETTINGS: dict[Any, Any] = {
    "svg.hashsalt": "smreport",  # or an SVG's ids are random
    "svg.fonttype": "path",
    "text.hinting": "no_hinting",  # fitting letters to pixels takes a seventh of a report's time
}


def picture(figure: Figure, kind: str, dpi: int = 300, **options: Any) -> bytes:
    """Draw a figure as a file of this kind: "png", "pdf" or "svg"."""
    from matplotlib import rc_context

    buffer = io.BytesIO()
    with _DRAWING, rc_context(_FIGURE_SETTINGS):
        figure.draw().savefig(
            buffer, format=kind, dpi=dpi, metadata=_UNDATED[kind], facecolor="white", **options
        )
    return buffer.getvalue()


def embedded(figure: Figure) -> str:
    """Return a figure as a data URL, so that a page needs no other file."""
    png = picture(figure, "png", 150, pil_kwargs={"compress_level": 3})
    return "data:image/png;base64," + base64.b64encode(png).decode()


def _environment(language: str, loader: jinja2.BaseLoader) -> jinja2.Environment:
    """Set up Jinja with the filters and functions that the templates use."""
    environment = jinja2.Environment(
        loader=loader,
        autoescape=language == "html",
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
        **(_TEX_DELIMITERS if language == "tex" else {}),
    )
    environment.filters.update(
        text=escaping.escaper(language),
        block=escaping.markdown_block,
        number=lambda text: text.replace("<", "&lt;"),
        maths=latex.number,
        literal=lambda text: json.dumps(str(text), ensure_ascii=False),
        code_point=lambda character: f"{ord(character):04X}",
        beyond_ascii=lambda text: sorted(set(re.findall(r"[^\x00-\x7f]", text))),
    )
    environment.globals.update(Layout=Layout, pipe_grid=pipe_grid, GAP=GAP)
    return environment


@cache
def _built_in_environment(language: str) -> jinja2.Environment:
    return _environment(language, _BUILT_IN)


def check_templates(folder: Folder) -> None:
    """Raise unless this is None, or a folder with a file that replaces a built-in template."""
    if folder is None:
        return
    if not Path(folder).is_dir():
        raise OptionError(
            f"templates={str(folder)!r} is not a folder. Pass the folder that holds them."
        )
    names = sorted(path.name for path in Path(folder).iterdir())
    built_in = _BUILT_IN.list_templates()
    if set(names).isdisjoint(built_in):
        raise unknown("template", names[0] if names else "(the folder is empty)", built_in)


def render(
    document: Document,
    language: str,
    templates: Folder = None,
    figure_source: Callable[[Figure], str] | None = None,
    **context: Any,
) -> str:
    """Return a document in a language: "html", "md", "tex" or "typ".

    Figures are left out unless `figure_source` gives each one an address. `context` has the
    templates' flags: `standalone` for a whole file, and for LaTeX, `portable` to do without dcolumn
    and `bare` for a tabular alone.
    """
    if figure_source is None and document.figures:
        document = document.map(lambda part: None if isinstance(part, Figure) else part)
    context = {"standalone": False, "portable": False, "bare": False, **context}
    context |= {"document": document, "figure_source": figure_source}
    if templates is None:
        return (
            _built_in_environment(language).get_template(f"document.{language}.j2").render(context)
        )
    check_templates(templates)
    loaders = [
        jinja2.FileSystemLoader(templates),
        _BUILT_IN,
        jinja2.PrefixLoader({"smreport": _BUILT_IN}),  # for a template that extends a built-in one
    ]
    try:
        environment = _environment(language, jinja2.ChoiceLoader(loaders))
        return environment.get_template(f"document.{language}.j2").render(context)
    except jinja2.TemplateError as error:
        raise OptionError(
            f"A template in {str(templates)!r} failed: {error}. Check it against the built-in one."
        ) from error
