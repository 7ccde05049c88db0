"""Keeps users' text as text in each markup language."""

import json
import re
from collections.abc import Callable
from functools import cache, lru_cache
from typing import NamedTuple

import markupsafe

from smreport.document.text import Italic, Markup, pieces
from smreport.errors import OptionError
from smreport.render import latex

_LINE_BREAK = re.compile(r"\r\n?|[\n\x85\u2028\u2029]")
_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ud800-\udfff\ufffe\uffff]")

# What CommonMark, GitHub, pandoc or Quarto would act on. Intervals and snake_case stay readable.
_MARKDOWN_SPECIAL = re.compile(
    r"""
      [\\`*|$~^\#@{}]
    | (?<![^\W_])_ | _(?![^\W_])    # an underscore at the edge of a word
    | <(?![\d.,])                   # a tag, but not <0.001
    | &(?=\#?\w+;|$)                # an entity
    | \[(?![\d.,−])                 # a link, but not an interval
    | \](?=[(\[:])                  # the end of a link's text
    | -(?=-) | (?<=-)-              # a dash
    | :(?=[\w+-]+:)                 # an emoji's name
    | (?<=\.\.)\.                   # an ellipsis
    | !$                            # an image, if a link follows
    """,
    re.VERBOSE,
)
# It matches up to the character that would open a block.
_MARKDOWN_BLOCK = re.compile(
    r"""
      ^(?=[-+>=:(%])                                        # a list, quote, rule or title
    | ^(?:\d+|[A-Za-z]|[ivxlcIVXLC]+)(?=[.)](?:\s|$))       # a numbered list
    """,
    re.VERBOSE,
)

# The symbols of smreport's own text that the font of pandoc's PDFs lacks.
_AS_MATHS = {
    "′": "'",
    "₀": "_0",
    "α": r"\alpha",
    "κ": r"\kappa",
    "λ": r"\lambda",
    "ρ": r"\rho",
    "τ": r"\tau",
    "φ": r"\phi",
    "χ": r"\chi",
}
# One that is not in a Greek word, and not where pandoc would misread the dollars.
_LONE_SYMBOL = re.compile(rf"(?<![α-ω$])[{''.join(_AS_MATHS)}](?![α-ω\d$])")
_NEEDS_DECLARING = re.compile("[−′ℓ√₀-₉⁰⁴-⁹⁻≈≠≤≥∞∑∈∂∝Α-ω]")
# It does the work of \newunicodechar, which is allowed only in the preamble, for a symbol that the
# font lacks under LuaLaTeX or XeLaTeX, or that has no definition under pdfLaTeX.
_DEFINE_SYMBOL = r"""\providecommand\smrsymbol[2]{%
  \ifdefined\Umathcode
    \iffontchar\font`#1\else
      \begingroup\lccode`~=`#1\lowercase{\endgroup\protected\gdef~}{#2}\global\catcode`#1=\active
    \fi
  \else
    \ifcsname u8:\detokenize{#1}\endcsname\else
      \expandafter\gdef\csname u8:\detokenize{#1}\endcsname{#2}%
    \fi
  \fi}%
"""


def require_printable(text: str) -> str:
    """Return the text, or raise if it has a control character, which no format can hold."""
    if control := _CONTROL.search(text):
        near = text[max(control.start() - 20, 0) : control.end() + 20]
        raise OptionError(
            f"A document cannot hold the control character {control[0]!r}, in {near!r}. "
            "Remove it from that name, label or note."
        )
    return text


def _html(text: str) -> str:
    escaped = str(markupsafe.escape(text)).replace("&#39;", "'")
    return _LINE_BREAK.sub("<br>", escaped)


def _markdown(text: str) -> str:
    return _LINE_BREAK.sub("<br>", _MARKDOWN_SPECIAL.sub(r"\\\g<0>", text))


def _latex(text: str) -> str:
    return latex.escape(_LINE_BREAK.sub("\n", text))


def _typst(text: str) -> str:
    """Write text as a string literal, in which nothing is markup."""
    literal = json.dumps(_LINE_BREAK.sub("\n", text), ensure_ascii=False)
    return f"#{literal};"


class _Language(NamedTuple):
    escape: Callable[[str], str]
    begin_italic: str
    end_italic: str


_LANGUAGES = {
    "html": _Language(_html, "<i>", "</i>"),
    "md": _Language(_markdown, "*", "*"),
    "tex": _Language(_latex, r"\textit{", "}"),
    "typ": _Language(_typst, "#emph[", "]"),
}


def _escape_piece(piece: str, language: str) -> str:
    raw = piece.raw[language] if isinstance(piece, Markup) else None
    if raw is not None:
        return raw
    rules = _LANGUAGES[language]
    escaped = rules.escape(require_printable(str(piece)))
    if isinstance(piece, Italic):
        return rules.begin_italic + escaped + rules.end_italic
    return escaped


@cache
def escaper(language: str) -> Callable[[str], str]:
    """Return the function that escapes text for a language, keeping its italics and Markup."""

    def escape_pieces(text: str) -> str:
        escaped = "".join(_escape_piece(piece, language) for piece in pieces(text)) if text else ""
        return markupsafe.Markup(escaped) if language == "html" else escaped

    # A table says "OLS" and "Yes" many times. Only a plain str is cached, since Italic("p") == "p".
    escape_cached = lru_cache(4096)(escape_pieces)

    def escape(text: str) -> str:
        return escape_cached(text) if type(text) is str else escape_pieces(text)

    return escape


def markdown_block(markdown: str) -> str:
    """Stop escaped text at the start of a line from opening a list, quote or code block."""
    return _MARKDOWN_BLOCK.sub(r"\g<0>\\", markdown.lstrip(), count=1)


def _symbol_rules(markdown: str) -> dict[str, str]:
    """Return the LaTeX for each symbol in the text that pandoc's LaTeX may be unable to print."""
    rules = {symbol: _latex(symbol) for symbol in sorted(set(_NEEDS_DECLARING.findall(markdown)))}
    if "&emsp;" in markdown:
        rules["\N{EM SPACE}"] = r"\quad"
    return {symbol: rule for symbol, rule in rules.items() if rule != symbol}


def for_quarto(markdown: str) -> str:
    """Make Markdown that Quarto can typeset with any engine, though it cannot add to the preamble.

    Lone symbols become maths, or XeLaTeX would print BIC′ as BIC. The rest, such as minus signs,
    stay text for Word's sake, and a block that only LaTeX reads defines those that it lacks.
    """
    markdown = _LONE_SYMBOL.sub(lambda symbol: f"${_AS_MATHS[symbol[0]]}$", markdown)
    rules = _symbol_rules(markdown)
    if not rules:
        return markdown
    definitions = "".join(rf"\smrsymbol{{{symbol}}}{{{rule}}}" for symbol, rule in rules.items())
    return f"```{{=latex}}\n{_DEFINE_SYMBOL}{definitions}\n```\n\n{markdown}"


def with_symbols_declared(markdown: str) -> str:
    """Add front matter that tells pandoc's LaTeX how to print the symbols that its font lacks."""
    declarations = "".join(
        rf"\newunicodechar{{{symbol}}}{{{rule}}}"
        for symbol, rule in _symbol_rules(markdown).items()
    )
    if not declarations:
        return markdown
    # Not before the document begins, when unicode-math claims ′ for itself.
    header = rf"\usepackage{{newunicodechar}}\AtBeginDocument{{{declarations}}}"
    return f"---\nheader-includes: |\n  {header}\n---\n\n{markdown}"
