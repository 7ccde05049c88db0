"""Text with more than plain characters. Each kind is also a str: its plain reading."""

from collections.abc import Iterable
from typing import Self


class Markup(str):
    r"""Text that is passed through unescaped, on purpose, in the formats that you give it for.

    >>> Markup("β₁", html="β<sub>1</sub>", latex=r"$\beta_1$", typst="$beta_1$")
    'β₁'
    """

    raw: dict[str, str | None]

    def __new__(
        cls,
        text: str,
        *,
        html: str | None = None,
        markdown: str | None = None,
        latex: str | None = None,
        typst: str | None = None,
    ) -> Self:
        self = super().__new__(cls, text)
        self.raw = {"html": html, "md": markdown, "tex": latex, "typ": typst}
        return self


class Italic(str):
    """Text that is set in italics, where the format has them."""


class Advice(str):
    """A note for the author. It shows in a notebook and in print, but in no export."""


class Spans(str):
    """Text made of pieces of different kinds. `spans` builds it."""

    parts: tuple[str, ...] = ()


class Keyed(Spans):
    """A note that opens with its mark, such as †, and so keeps a line of its own."""

    def __init__(self, text: str) -> None:
        self.parts = pieces(text)


def spans(*parts: str) -> str:
    """Concatenate texts, keeping the kind of each."""
    if all(type(part) is str for part in parts):
        return "".join(parts)
    if len(parts) == 1:
        return parts[0]
    joined = Spans("".join(parts))
    joined.parts = tuple(piece for part in parts for piece in pieces(part))
    return joined


def join(separator: str, parts: Iterable[str]) -> str:
    """Join texts as str.join does, keeping the kind of each."""
    separated: list[str] = []
    for part in parts:
        if separated:
            separated.append(separator)
        separated.append(part)
    return spans(*separated)


def pieces(text: str) -> tuple[str, ...]:
    """Split text into pieces that are each of one kind."""
    return text.parts if isinstance(text, Spans) else (text,)


def as_text(value: object) -> str:
    """Convert a user's value to text, keeping any markup that it has."""
    return value if isinstance(value, Markup | Italic | Spans) else str(value)
