"""Terms from column names alone, for a result that keeps no record of its formula."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from smreport.formula.code import parse
from smreport.formula.terms import INTERCEPT_NAMES, Column, Factor

CONTRAST = "[T."  # how both formula engines open a level that is set against a reference


def _outside_brackets(text: str, wanted: str) -> Iterator[int]:
    """Yield each position of the `wanted` character that no brackets enclose."""
    depth = 0
    for place, character in enumerate(text):
        if character == wanted and depth == 0:
            yield place
        if character in "([":
            depth += 1
        elif character in ")]":
            depth -= 1


def is_call(code: str) -> bool:
    """Say whether the code calls a function. A label such as "Income (USD)" only seems to."""
    function, bracket, _ = code.partition("(")
    return bool(bracket) and function.replace(".", "").isidentifier() and parse(code) is not None


def _level_in(part: str) -> str | None:
    """Return the level that a suffix names: "b" for "[T.b]", and "2" for "[2.0]"."""
    opening = CONTRAST if part.startswith(CONTRAST) else "["
    level = part.removeprefix(opening).removesuffix("]")
    whole = level.removesuffix(".0")
    if whole.lstrip("-").isdigit():
        return whole
    return level or None


def _factor(piece: str) -> Factor | None:
    """Read one factor of a column's name, or return None if no formula would write it."""
    start = next(_outside_brackets(piece, "["), len(piece))
    code, part = piece[:start], piece[start:]
    is_contrast = part.startswith(CONTRAST)
    is_variable = code.isidentifier() and (is_contrast or not part)
    if not (is_variable or is_call(code)):
        return None
    is_categorical = is_contrast or (bool(part) and code.startswith("C("))
    return Factor(code, is_call(code), part, _level_in(part), is_categorical=is_categorical)


def column_named(name: str) -> Column:
    """Read a name such as "C(g)[T.b]:np.log(x)". One that no formula would give stays whole."""
    if name in INTERCEPT_NAMES:
        return Column.plain(name)
    factors = []
    start = 0
    for end in [*_outside_brackets(name, ":"), len(name)]:
        factor = _factor(name[start:end])
        if factor is None:
            return Column.plain(name)
        factors.append(factor)
        start = end + 1
    return Column(name, tuple(factors))


def lacks_reference(factor: Factor) -> bool:
    """Say whether the factor is a contrast with a reference level that is not known."""
    return factor.reference is None and factor.part.startswith(CONTRAST)


def contrasted_levels(terms: Iterable[Column]) -> dict[str, frozenset[str | None]]:
    """Return the levels that are set against a reference, by each factor's code."""
    by_code: dict[str, set[str | None]] = {}
    for column in terms:
        for factor in column.factors:
            if factor.reference is not None or lacks_reference(factor):
                by_code.setdefault(factor.code, set()).add(factor.level)
    return {code: frozenset(levels) for code, levels in by_code.items()}


def with_references(terms: Sequence[Column], references: Mapping[str, str | None]) -> list[Column]:
    """Fill in the reference levels that the columns lack. `references` are by factor code."""

    def completed(factor: Factor) -> Factor:
        if lacks_reference(factor):
            return factor._replace(reference=references.get(factor.code))
        return factor

    return [column._replace(factors=tuple(map(completed, column.factors))) for column in terms]
