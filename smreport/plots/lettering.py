"""Users' text in a figure: never taken for mathematics, and never drawn as empty boxes."""

from functools import cache

FACE = "DejaVu Sans"  # it ships with matplotlib, so figures are the same everywhere
_REGULAR_WEIGHT = 400


@cache
def _font_with(character: str) -> str | None:
    """Return the name of an installed font that has this character, preferring the usual face."""
    from matplotlib.font_manager import fontManager, get_font

    for font in sorted(fontManager.ttflist, key=lambda font: (font.name != FACE, font.name)):
        is_regular = font.style == "normal" and font.weight == _REGULAR_WEIGHT
        if not is_regular or "Last Resort" in font.name:  # which has a box for every character
            continue
        if get_font(font.fname).get_char_index(ord(character)):
            return font.name
    return None


def fonts(text: str) -> list[str]:
    """Return the usual face, followed by any others that this text needs."""
    names = [FACE]
    for character in text:
        if character.isascii():
            continue
        name = _font_with(character)
        if name and name not in names:
            names.append(name)
    return names


def _drawable(character: str) -> str:
    if " " <= character <= "~" or character == "\n" or _font_with(character):
        return character
    return f"[U+{ord(character):04X}]"


def literal(text: str) -> str:
    """Escape text for matplotlib. A character that no installed font has is shown by its code."""
    return "".join(map(_drawable, text)).replace("$", r"\$")
