"""Text and numbers as LaTeX that needs no package beyond T1 fonts."""

import re
from functools import cache

_SUPERSCRIPT_DIGITS = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_SUBSCRIPT_DIGITS = "₀₁₂₃₄₅₆₇₈₉"
_FROM_SUPERSCRIPTS = str.maketrans("⁻" + _SUPERSCRIPT_DIGITS, "-0123456789")
_POWER_OF_TEN = re.compile(f" × 10([⁻{_SUPERSCRIPT_DIGITS}]+)")
_LIGATURE = re.compile(r"([-,'])(?=\1)")  # TeX would join -- into a dash, and ,, or '' into a quote

# pylatexenc's rules are used for these characters. Its others need further packages or encodings.
_USABLE_RANGES = (
    (0x20, 0x7E),  # ASCII
    (0xA0, 0x17E),  # accented Latin
    (0x391, 0x3C9),  # Greek
    (0x2013, 0x2026),  # dashes, quotes and daggers
    (0x2190, 0x2194),  # arrows
)
_USABLE_SYMBOLS = "€∑∞≈≠≤≥∈∂∝±"
_UNUSABLE = "ĦħĸĿŀŉŦŧſ‖‗‛‟‣․‥―ΪΫ"

# These add to pylatexenc's rules, or replace them.
_EXTRA_RULES = {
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
    "⁻": r"\textsuperscript{$-$}",
    **{raised: rf"\textsuperscript{{{n}}}" for n, raised in enumerate(_SUPERSCRIPT_DIGITS)},
    **{lowered: rf"\textsubscript{{{n}}}" for n, lowered in enumerate(_SUBSCRIPT_DIGITS)},
}

_MATHS_RULES = str.maketrans(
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
        "¶": r"\P",
    }
)


def _is_usable(code: int) -> bool:
    if chr(code) in _UNUSABLE:
        return False
    return chr(code) in _USABLE_SYMBOLS or any(low <= code <= high for low, high in _USABLE_RANGES)


@cache
def _text_rules() -> dict[int, str]:
    """Return the LaTeX for each character that needs some, by its code."""
    from pylatexenc.latexencode import get_builtin_uni2latex_dict

    rules = {}
    for code, rule in get_builtin_uni2latex_dict().items():
        if _is_usable(code):
            ends_in_command = re.search(r"\\[A-Za-z]+$", rule)  # which would swallow what follows
            rules[code] = f"{{{rule}}}" if ends_in_command else rule
    return rules | str.maketrans(_EXTRA_RULES)


def escape(text: str) -> str:
    """Escape text, whose line breaks are line feeds, for LaTeX's text mode."""
    escaped = _LIGATURE.sub(r"\1\\mbox{}", text.translate(_text_rules()))
    return escaped.replace("\n", r"\mbox{}\newline{}")


def number(text: str) -> str:
    """Write a printed number for the maths mode of a dcolumn cell."""
    if "×" in text:
        text = _POWER_OF_TEN.sub(_as_power, text)
    return text.translate(_MATHS_RULES)


def _as_power(match: re.Match[str]) -> str:
    return rf"\times10^{{{match[1].translate(_FROM_SUPERSCRIPTS)}}}"
