"""Estimates how wide text will be, without a font to measure it in."""

from functools import lru_cache
from unicodedata import combining, east_asian_width

# In ems of a Times-like face.
DIGIT = 0.5
MARK = 0.35  # a raised star or dagger
_WIDTHS = {
    **dict.fromkeys(" .,:;'′|\u202f", 0.25),
    **dict.fromkeys("ijlft/", 0.3),
    **dict.fromkeys("()[]rI-⁻⁰¹²³⁴⁵⁶⁷⁸⁹", 0.33),
    **dict.fromkeys("−<>×=+", 0.56),
    **dict.fromkeys("ABCDEFGHKLNOPQRSTUVXYZwΔ_&", 0.72),
    **dict.fromkeys("mMW—%@", 0.9),
}
_FIRST_CJK = "\u2e80"


def _character_width(character: str) -> float:
    if character in _WIDTHS:
        return _WIDTHS[character]
    return 1.0 if character > _FIRST_CJK else DIGIT


@lru_cache(4096)
def text_width(text: str) -> float:
    """Return the width of the longest line, in ems."""
    return max(sum(map(_character_width, line)) for line in text.split("\n"))


def _character_columns(character: str) -> int:
    if combining(character):
        return 0
    return 2 if east_asian_width(character) in ("W", "F") else 1


def columns_of(text: str) -> int:
    """Return the width of text in a fixed-width face."""
    if text.isascii():
        return len(text)
    return sum(map(_character_columns, text))
