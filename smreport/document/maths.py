"""Sets a formula that is written in plain characters as maths."""

import re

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


def _token(token: str) -> tuple[str, str, str]:
    if token in _SYMBOLS:
        return *_SYMBOLS[token], token
    if not token.isalpha() and " " not in token:
        return token, token, token
    if len(token) == 1:
        return token, token, f"<i>{token}</i>"
    return r"\mathrm{" + token.replace(" ", r"\ ") + "}", f'"{token}"', token


def maths(formula: str) -> Markup:
    tokens = re.findall(r"ln\b|[A-Za-z]{3,}(?: df)?|[\d.]+|\S|\s", formula)
    latex, typst, html = zip(
        *(("", "", " ") if t == " " else _token(t) for t in tokens), strict=True
    )
    in_latex = f"${''.join(latex).strip()}$"
    in_typst = re.sub(r" +(?=[_^])", "", " ".join(filter(None, typst)))
    return Markup(
        formula, html="".join(html), markdown=in_latex, latex=in_latex, typst=f"${in_typst}$"
    )
