"""HTML, Markdown, LaTeX and Typst, through the Jinja templates."""

import base64
import io
import json
import re
from collections.abc import Callable
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

import jinja2

from smreport.document.parts import Document, Figure, Row, TablePart
from smreport.errors import OptionError, unknown
from smreport.render import escaping
from smreport.render.layout import GAP, Layout, columns_of, unmerged

Folder = str | PathLike[str] | None
_BUILT_IN = jinja2.PackageLoader("smreport")
_UNDATED = {"pdf": {"CreationDate": None}, "png": {"Software": None}, "svg": {"Date": None}}
_TEX_DELIMITERS: dict[str, Any] = {
    "block_start_string": "((*",
    "block_end_string": "*))",
    "variable_start_string": "(((",
    "variable_end_string": ")))",
    "comment_start_string": "((=",
    "comment_end_string": "=))",
}


def picture(figure: Figure, kind: str, dpi: int = 300, **options: Any) -> bytes:
    from matplotlib import rc_context

    buffer = io.BytesIO()
    undated = _UNDATED[kind]
    with rc_context({"svg.hashsalt": "smreport", "svg.fonttype": "path"}):  # or its ids are random
        figure.draw().savefig(
            buffer, format=kind, dpi=dpi, metadata=undated, facecolor="white", **options
        )
    return buffer.getvalue()


def embedded(figure: Figure) -> str:
    png = picture(figure, "png", 150, pil_kwargs={"compress_level": 3})
    return "data:image/png;base64," + base64.b64encode(png).decode()


def _pipe_grid(table: TablePart) -> tuple[list[list[str]], list[str]]:
    """Markdown cells padded to line up in the source, and the rule that goes under the header."""
    escape = escaping.escaper("md")

    def texts(row: Row) -> list[str]:
        cells = []
        for cell in row.cells:
            text = escape(cell.text).strip()
            if cell.strong:
                text = f"**{text}**"
            elif row.heading and text and "*" not in text:
                text = f"*{text}*"
            cells.append(text + escape(cell.mark))
        return ["&emsp;" * row.indent + cells[0], *cells[1:]]

    grid = [texts(row) for row in unmerged(table)]
    widths = [max(4, *map(columns_of, column)) for column in zip(*grid, strict=True)]
    left = [Layout(table).is_prose(column) for column in range(table.width)]
    padded = [
        [
            text + pad if is_left else pad + text
            for text, width, is_left in zip(row, widths, left, strict=True)
            for pad in [" " * (width - columns_of(text))]
        ]
        for row in grid
    ]
    dashes = ["-" * (width - 1) for width in widths]
    return padded, [
        f":{rule}" if is_left else f"{rule}:" for rule, is_left in zip(dashes, left, strict=True)
    ]


def _environment(language: str, loader: jinja2.BaseLoader) -> jinja2.Environment:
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
        maths=escaping.latex_number,
        literal=lambda text: json.dumps(str(text), ensure_ascii=False),
        code_point=lambda character: f"{ord(character):04X}",
        beyond_ascii=lambda text: sorted(set(re.findall(r"[^\x00-\x7f]", text))),
    )
    environment.globals.update(Layout=Layout, pipe_grid=_pipe_grid, GAP=GAP)
    return environment


@cache
def _standard(language: str) -> jinja2.Environment:
    return _environment(language, _BUILT_IN)


def check_templates(folder: Folder) -> None:
    if folder is None:
        return
    if not Path(folder).is_dir():
        raise OptionError(
            f"templates={str(folder)!r} is not a folder. Pass the folder that holds them."
        )
    found, known = sorted(path.name for path in Path(folder).iterdir()), _BUILT_IN.list_templates()
    if not set(found) & set(known):
        raise unknown("template", found[0] if found else "(the folder is empty)", known)


def render(
    document: Document,
    language: str,
    templates: Folder = None,
    figure_source: Callable[[Figure], str] | None = None,
    **context: Any,
) -> str:
    """Figures are left out unless `figure_source` gives each one an address."""
    if figure_source is None and document.figures:
        document = document.map(lambda part: None if isinstance(part, Figure) else part)
    context = {"standalone": False, "portable": False, "bare": False, **context}
    context |= {"document": document, "figure_source": figure_source}
    if templates is None:
        return _standard(language).get_template(f"document.{language}.j2").render(context)
    check_templates(templates)
    loaders = [
        jinja2.FileSystemLoader(templates),
        _BUILT_IN,
        jinja2.PrefixLoader({"smreport": _BUILT_IN}),
    ]
    try:
        environment = _environment(language, jinja2.ChoiceLoader(loaders))
        return environment.get_template(f"document.{language}.j2").render(context)
    except jinja2.TemplateError as error:
        raise OptionError(
            f"A template in {str(templates)!r} failed: {error}. Check it against the built-in one."
        ) from error
