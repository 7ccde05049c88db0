"""Saves a document in the format of its suffix. A failure leaves the old files whole."""

import errno
import importlib
import os
import re
import shutil
import tempfile
import zlib
from pathlib import Path
from types import ModuleType

from smreport.document.parts import Document, Figure
from smreport.errors import SaveError, SmreportError, unknown
from smreport.render import plain
from smreport.render.escaping import for_quarto, with_symbols_declared
from smreport.render.markup import Folder, embedded, picture, render

_LANGUAGES = {
    ".html": "html",
    ".htm": "html",
    ".md": "md",
    ".qmd": "md",
    ".tex": "tex",
    ".typ": "typ",
}
SUFFIXES = (*_LANGUAGES, ".pdf", ".docx", ".xlsx", ".csv", ".txt")
_FIGURE_KINDS = {"md": "png", "tex": "pdf", "typ": "svg"}
_EXTRAS = {"office": "python-docx XlsxWriter", "pdf": "typst"}
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def _import_extra(extra: str, module: str) -> ModuleType:
    """Import a module that needs an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise SmreportError(
            f"This format needs the extra smreport[{extra}] ({error}). "
            f"Install it with: pip install {_EXTRAS[extra]}"
        ) from error


def _figure_address(path: Path, figure: Figure, kind: str) -> str:
    """Return where a figure goes, relative to the folder of the document at `path`."""
    stem = re.sub(r"[^\w-]", "_", path.stem)
    # app.md and app.typ share a folder, as do "a b.md" and a_b.md, but must not share figures.
    is_usual = path.name in (f"{stem}.md", f"{stem}.tex")
    tag = "" if is_usual else f"-{zlib.crc32(path.name.encode()):08x}"
    return f"{stem}_files/figure-{figure.number}{tag}.{kind}"


def _with_figures(
    document: Document, path: Path, language: str, templates: Folder, **context: bool
) -> dict[Path, bytes]:
    """Return the contents of each figure's file, and last of the document that refers to them."""
    files = {}
    kind = _FIGURE_KINDS[language]

    def add_figure(figure: Figure) -> str:
        address = _figure_address(path, figure, kind)
        files[path.parent / address] = picture(figure, kind)
        return address

    text = render(document, language, templates, add_figure, **context)
    if language == "md":
        text = for_quarto(text) if path.suffix.lower() == ".qmd" else with_symbols_declared(text)
    return {**files, path: text.encode()}


def _pdf(document: Document, templates: Folder) -> bytes:
    """Typeset a document with Typst, in a temporary folder."""
    typst = _import_extra("pdf", "typst")
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "report.typ")
        _write(_with_figures(document, source, "typ", templates, standalone=True))
        try:
            return bytes(typst.compile(str(source)))
        except RuntimeError as error:
            raise SaveError(
                f"Typst could not typeset this: {error}. Check any raw Markup and templates."
            ) from error


def _contents(
    document: Document, path: Path, templates: Folder, **context: bool
) -> dict[Path, bytes]:
    """Return the contents of every file that saving to `path` writes, with that one last."""
    suffix = path.suffix.lower()
    match _LANGUAGES.get(suffix, suffix):
        case "html":
            return {path: render(document, "html", templates, embedded, standalone=True).encode()}
        case "md" | "tex" | "typ" as language:
            return _with_figures(document, path, language, templates, **context)
        case ".pdf":
            return {path: _pdf(document, templates)}
        case ".docx":
            return {path: _import_extra("office", "smreport.render.word").to_word(document)}
        case ".xlsx":
            return {path: _import_extra("office", "smreport.render.excel").to_excel(document)}
        case ".csv":
            return {path: plain.to_csv(document).encode("utf-8-sig")}  # Excel needs the mark
        case ".txt":
            return {path: f"{plain.to_text(document)}\n".encode()}
    raise unknown("file suffix", suffix, SUFFIXES)


def _write(files: dict[Path, bytes]) -> None:
    """Write every file in a scratch folder beside the last, and only then move them into place."""
    contents = {path.resolve(): content for path, content in files.items()}
    folder = list(contents)[-1].parent
    with tempfile.TemporaryDirectory(dir=folder, prefix=".smreport-") as scratch:
        drafts = {path: Path(scratch, str(number)) for number, path in enumerate(contents)}
        for path, draft in drafts.items():
            draft.write_bytes(contents[path])
            path.parent.mkdir(exist_ok=True)
            if path.exists():
                path.open("ab").close()  # a read-only file, or a folder, is not to be replaced
                shutil.copymode(path, draft)
        for path, draft in drafts.items():
            os.replace(draft, path)


def _remedy(error: OSError, path: Path) -> str:
    """Return what the user can do about a failed save."""
    if error.errno in _NO_ROOM:
        remedy = "Free some space on the disk, or save elsewhere."
    elif error.errno == errno.ENAMETOOLONG:
        remedy = "Choose a shorter name."
    else:
        remedy = (
            "Check that the folder exists and can be written to, and that the file is not "
            "read-only or open elsewhere."
        )
    if path.suffix.lower() == ".pdf":
        remedy += " A PDF also needs a temporary folder with room, which TMPDIR chooses."
    return remedy


def save(document: Document, path: Path, templates: Folder, **context: bool) -> None:
    """Save a document in the format of the path's suffix. `context` is for the templates."""
    if "\0" in str(path):
        raise SaveError(f"Could not save {str(path)!r}: remove the null character from its name.")
    try:
        # Rendering uses the disk too: a PDF is typeset in a temporary folder.
        _write(_contents(document, path, templates, **context))
    except SaveError:
        raise
    except UnicodeEncodeError as error:
        character = error.object[error.start]
        raise SaveError(
            f"Could not save {str(path)!r}: {character!r} cannot be encoded as {error.encoding}. "
            "Remove it from the name, label or note that holds it."
        ) from error
    except OSError as error:
        raise SaveError(
            f"Could not save {str(path)!r}: {error.strerror or error}. {_remedy(error, path)}"
        ) from error
