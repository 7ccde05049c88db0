"""Sets a formula that is written in plain characters as maths."""

import re
from typing import NamedTuple

from smreport.document.text import Markup

# For each symbol: LaTeX's, and Typst's.
_SYMBOLS = {
    "−": ("-", "-"),
    "/": ("/", r"\/"),
    "·": (r"\cdot ", "dot"),
    "√": (r"\surd ", "√"),
    "²": ("^2", "^2"),
    "₀": ("_0", "_0"),
    "ℓ": (r"\ell ", "ell"),
    "ĉ": (r"\hat c", "hat(c)"),
    "Σ": (r"\Sigma ", "Sigma"),
    "Δ": (r"\Delta ", "Delta"),
    "Ω": (r"\Omega ", "Omega"),
    "τ": (r"\tau ", "tau"),
    "φ": (r"\varphi ", "phi"),
    "ln": (r"\ln ", "ln"),
    "exp": (r"\exp ", "exp"),
}
# A token is ln, a word such as "RSS" or "residual df", a number, or any single character.
_TOKEN = re.compile(r"ln\b|[A-Za-z]{3,}(?: df)?|[\d.]+|\S|\s")


class _Token(NamedTuple):
    latex: str
    typst: str
    html: str


def _typeset(token: str) -> _Token:
    """Write one token in each language. A single letter is italic, and a word is upright."""
    if token == " ":
        return _Token(latex="", typst="", html=" ")
    if token in _SYMBOLS:
        latex, typst = _SYMBOLS[token]
        return _Token(latex, typst, token)
    if not token.isalpha() and " " not in token:
        return _Token(token, token, token)
    if len(token) == 1:
        return _Token(token, token, f"<i>{token}</i>")
    return _Token(r"\mathrm{" + token.replace(" ", r"\ ") + "}", f'"{token}"', token)


def maths(formula: str) -> Markup:
    """Return a formula such as "−2ℓ + k ln n" with its markup for every format."""
    tokens = [_typeset(token) for token in _TOKEN.findall(formula)]
    html = "".join(token.html for token in tokens)
    latex = "".join(token.latex for token in tokens).strip()
    typst = " ".join(token.typst for token in tokens if token.typst)
    typst = re.sub(r" +(?=[_^])", "", typst)  # a script must touch its base
    return Markup(formula, html=html, markdown=f"${latex}$", latex=f"${latex}$", typst=f"${typst}$")
