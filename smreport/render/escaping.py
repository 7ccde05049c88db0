"""Keeps users' text as text in each markup language."""

import json
import re
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

import markupsafe

from smreport.document.text import Italic, Markup, pieces
from smreport.errors import OptionError

_LINE_BREAK = re.compile(r"\r\n?|[\n\x85\u2028\u2029]")
_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ud800-\udfff\ufffe\uffff]")
# What CommonMark, GitHub, pandoc or Quarto would act on. Intervals and snake_case stay readable.
_MARKDOWN = re.compile(
    r"[\\`*|$~^#@{}]|(?<![^\W_])_|_(?![^\W_])|<(?![\d.,])|&(?=#?\w+;|$)|\[(?![\d.,−])|\](?=[(\[:]|$)(?!$)"
    r"|-(?=-)|(?<=-)-|:(?=[\w+-]+:)|(?<=\.\.)\.|!$"
)
_MARKDOWN_BLOCK = re.compile(
    r"^(\s*)(?=[-+>=:(%])|^(\s*(?:\d+|[A-Za-z]|[ivxlcIVXLC]+))(?=[.)](?:\s|$))"
)
_SUPERSCRIPT = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789")


def require_printable(text: str) -> str:
    if found := _CONTROL.search(text):
        near = text[max(found.start() - 20, 0) : found.end() + 20]
        raise OptionError(
            f"A document cannot hold the control character {found[0]!r}, in {near!r}. "
            "Remove it from that name, label or note."
        )
    return text


def _html(text: str) -> str:
    return _LINE_BREAK.sub("<br>", str(markupsafe.escape(text)).replace("&#39;", "'"))


def _markdown(text: str) -> str:
    return _LINE_BREAK.sub("<br>", _MARKDOWN.sub(r"\\\g<0>", text))


def markdown_block(markdown: str) -> str:
    """Stops escaped text at the start of a line from opening a list, quote or code block."""
    return _MARKDOWN_BLOCK.sub(lambda found: found[0] + "\\", markdown.lstrip(), count=1)


_GREEK = {"α": "alpha", "κ": "kappa", "λ": "lambda", "ρ": "rho", "τ": "tau", "φ": "phi", "χ": "chi"}
_AS_MATHS = {"′": "'", "₀": "_0", **{letter: f"\\{name}" for letter, name in _GREEK.items()}}


def for_any_font(markdown: str) -> str:
    """Our symbols as maths: the font of pandoc's PDFs lacks them, and would print BIC′ as BIC."""
    symbols = f"[{''.join(_AS_MATHS)}]"
    return re.sub(rf"(?<![α-ω$]){symbols}(?![α-ω\d$])", lambda s: f"${_AS_MATHS[s[0]]}$", markdown)


def with_symbols_declared(markdown: str) -> str:
    """Front matter that tells pandoc's LaTeX how to print the symbols that its font lacks."""
    rules = {s: _latex(s) for s in sorted(set(markdown)) if s in "−′ℓ√₀⁻≈≠≤≥∞" or "Α" <= s <= "ω"}
    rules |= {"\u2003": r"\quad"} if "&emsp;" in markdown else {}
    declared = "".join(rf"\newunicodechar{{{s}}}{{{r}}}" for s, r in rules.items() if r != s)
    # Not before the document begins, when unicode-math claims ′ for itself.
    header = rf"\usepackage{{newunicodechar}}\AtBeginDocument{{{declared}}}"
    return f"---\nheader-includes: |\n  {header}\n---\n\n{markdown}" if declared else markdown


_TEX_EXTRAS = {
    "−": r"\ensuremath{-}",
    "′": r"\ensuremath{'}",
    "ℓ": r"\ensuremath{\ell}",
    "√": r"\ensuremath{\surd}",
    "ĉ": r"\^{c}",
    "\u202f": r"\,",
    "\t": " ",
    '"': r"\textquotedbl{}",
    "`": r"\textasciigrave{}",
    "|": r"\textbar{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "[": "{[}",  # after a row's \\, LaTeX would take these two for its options
    "*": "{*}",
    "]": "{]}",
    **{chr(0x2080 + digit): rf"\textsubscript{{{digit}}}" for digit in range(10)},
    **{
        chr(code): rf"\textsuperscript{{{plain}}}"
        for code, plain in zip(_SUPERSCRIPT, ["$-$", *"0123456789"], strict=True)
    },
}
# pylatexenc's other rules need further packages or font encodings.
_TEX_RANGES = (
    (0x20, 0x7E),
    (0xA0, 0x17E),
    (0x391, 0x3C9),
    (0x2013, 0x2026),
    (0x20AC, 0x20AC),
    (0x2190, 0x2194),
)
_TEX_SYMBOLS = "∑∞≈≠≤≥∈∂∝±"
_TEX_UNAVAILABLE = "ĦħĸĿŀŉŦŧſ‖‗‛‟‣․‥―ΪΫ"


@cache
def _tex_rules() -> dict[int, str]:
    from pylatexenc.latexencode import get_builtin_uni2latex_dict

    rules: Any = get_builtin_uni2latex_dict()
    usable = {
        code: f"{{{rule}}}" if re.search(r"\\[A-Za-z]+$", rule) else rule
        for code, rule in rules.items()
        if (any(low <= code <= high for low, high in _TEX_RANGES) or chr(code) in _TEX_SYMBOLS)
        and chr(code) not in _TEX_UNAVAILABLE
    }
    return usable | {ord(character): rule for character, rule in _TEX_EXTRAS.items()}


def _latex(text: str) -> str:
    escaped = re.sub(r"([-,'])(?=\1)", r"\1\\mbox{}", text.translate(_tex_rules()))  # no ligatures
    return _LINE_BREAK.sub(r"\\mbox{}\\newline{}", escaped)


def latex_number(text: str) -> str:
    """For the maths mode of a dcolumn cell."""
    if "×" not in text:
        return text.translate(_TEX_MATHS)
    text = re.sub(
        r" × 10([⁻⁰-⁹¹²³]+)",
        lambda found: rf"\times10^{{{found[1].translate(_SUPERSCRIPT)}}}",
        text,
    )
    return text.translate(_TEX_MATHS)


_TEX_MATHS = str.maketrans(
    {
        "−": "-",
        ",": "{,}",
        "\u202f": r"\,",
        "∞": r"\infty",
        "<": "{<}",
        ">": "{>}",
        "[": "{[}",
        "†": r"\dagger",
        "‡": r"\ddagger",
        "§": r"\S",
    }
)


def _typst(text: str) -> str:
    return f"#{json.dumps(_LINE_BREAK.sub(chr(10), text), ensure_ascii=False)};"


_LANGUAGES: dict[str, tuple[Callable[[str], str], str, str]] = {
    "html": (_html, "<i>", "</i>"),
    "md": (_markdown, "*", "*"),
    "tex": (_latex, r"\textit{", "}"),
    "typ": (_typst, "#emph[", "]"),
}


@cache
def escaper(language: str) -> Callable[[str], str]:
    plain, before, after = _LANGUAGES[language]

    def piece(text: str) -> str:
        if isinstance(text, Markup) and (raw := text.raw[language]) is not None:
            return raw
        escaped = plain(require_printable(str(text)))
        return before + escaped + after if isinstance(text, Italic) else escaped

    def escape_pieces(text: str) -> str:
        escaped = "".join(map(piece, pieces(text))) if text else ""
        return markupsafe.Markup(escaped) if language == "html" else escaped

    escape_plain = lru_cache(4096)(escape_pieces)  # a table says "OLS" and "Yes" many times

    def escape(text: str) -> str:
        return escape_plain(text) if type(text) is str else escape_pieces(text)

    return escape
