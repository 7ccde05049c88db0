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
    pass


class Advice(str):
    """A note for the author. It shows in a notebook and in print, but in no export."""


class Spans(str):
    parts: tuple[str, ...] = ()


class Keyed(Spans):
    """A note that opens with its mark, such as †, and so keeps a line of its own."""

    def __init__(self, text: str) -> None:
        self.parts = text.parts if isinstance(text, Spans) else (text,)


def spans(*parts: str) -> str:
    """Concatenation that keeps each part's kind."""
    if all(type(part) is str for part in parts):
        return "".join(parts)
    if len(parts) == 1:
        return parts[0]
    joined = Spans("".join(parts))
    joined.parts = tuple(piece for part in parts for piece in pieces(part))
    return joined


def join(separator: str, parts: Iterable[str]) -> str:
    return spans(*[piece for part in parts for piece in (separator, part)][1:])


def pieces(text: str) -> tuple[str, ...]:
    return text.parts if isinstance(text, Spans) else (text,)


def as_text(value: object) -> str:
    return value if isinstance(value, Markup | Italic | Spans) else str(value)
