"""Terms from column names alone, for a result that keeps no record of its formula."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from smreport.formula.code import parse
from smreport.formula.terms import Column, Factor

CONTRAST = "[T."  # how both formula engines open a level that is set against a reference


def _outside_brackets(text: str, wanted: str) -> Iterator[int]:
    depth = 0
    for place, character in enumerate(text):
        if character == wanted and not depth:
            yield place
        depth += (character in "([") - (character in ")]")


def is_call(code: str) -> bool:
    """A label, such as "Income (USD)", may only resemble one."""
    function, bracket, _ = code.partition("(")
    return bool(bracket) and function.replace(".", "").isidentifier() and parse(code) is not None


def _factor(piece: str) -> Factor | None:
    start = next(_outside_brackets(piece, "["), len(piece))
    code, part = piece[:start], piece[start:]
    is_contrast = part.startswith(CONTRAST)
    if not (is_call(code) or (code.isidentifier() and (is_contrast or not part))):
        return None
    level = part.removeprefix(CONTRAST if is_contrast else "[").removesuffix("]")
    level = level.removesuffix(".0") if level[:-2].lstrip("-").isdigit() else level
    is_categorical = is_contrast or bool(part and code.startswith("C("))
    return Factor(code, is_call(code), part, level or None, is_categorical=is_categorical)


def column_named(name: str) -> Column:
    """Such as "C(g)[T.b]:np.log(x)". A name that no formula would give stays as it is."""
    colons = list(_outside_brackets(name, ":"))
    bounds = zip([-1, *colons], [*colons, len(name)], strict=True)
    factors = [_factor(name[start + 1 : end]) for start, end in bounds]
    if name in ("const", "Intercept") or None in factors:
        return Column.plain(name)
    return Column(name, tuple(filter(None, factors)))


def lacks_reference(factor: Factor) -> bool:
    return factor.reference is None and factor.part.startswith(CONTRAST)


def contrasted_levels(terms: Iterable[Column]) -> dict[str, frozenset[str | None]]:
    """By each factor's code, the levels that are set against its reference."""
    levels: dict[str, set[str | None]] = {}
    for factor in (factor for term in terms for factor in term.factors):
        if factor.reference is not None or lacks_reference(factor):
            levels.setdefault(factor.code, set()).add(factor.level)
    return {code: frozenset(own) for code, own in levels.items()}


def with_references(terms: Sequence[Column], references: Mapping[str, str | None]) -> list[Column]:
    """`references` are by each factor's code."""

    def completed(factor: Factor) -> Factor:
        found = references.get(factor.code)
        return factor._replace(reference=found) if lacks_reference(factor) else factor

    return [term._replace(factors=tuple(map(completed, term.factors))) for term in terms]
