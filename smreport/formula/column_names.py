"""Terms from column names alone, for a result that keeps no record of its formula."""

import ast
from collections.abc import Iterable, Iterator, Mapping, Sequence

from smreport.formula.code import parse, variable_name
from smreport.formula.terms import INTERCEPT_NAMES, Column, Factor, level_label

CONTRAST = "[T."  # how both formula engines open a level that is set against a reference


def _end_of_code(text: str) -> int:
    """Return where a factor's code ends: at the first ":" or "[" outside its parentheses."""
    depth = 0
    for place, character in enumerate(text):
        if character in ":[" and depth == 0:
            return place
        if character == "(":
            depth += 1
        elif character == ")":
            depth -= 1
    return len(text)


def _pieces(name: str) -> Iterator[tuple[str, str]]:
    """Yield the code and the bracketed suffix of each factor in a column's name.

    A level may hold colons and unmatched brackets, so only "]:" or the end of the name closes it.
    """
    while True:
        end = _end_of_code(name)
        code, rest = name[:end], name[end:]
        if rest.startswith("["):
            inside, separator, name = rest.partition("]:")
            yield code, inside + separator.removesuffix(":")
        else:
            _, separator, name = rest.partition(":")
            yield code, ""
        if not separator:
            return


def is_call(code: str) -> bool:
    """Say whether the code calls a function. A label such as "Income (USD)" only seems to."""
    function, bracket, _ = code.partition("(")
    return bool(bracket) and function.replace(".", "").isidentifier() and parse(code) is not None


def coded_variable(code: str) -> str | None:
    """Return the variable that a factor codes as it stands: g for "g", "C(g)" and "C(g, ...)"."""
    match parse(code):
        case ast.Call(func=ast.Name(id="C"), args=[variable, *_]):
            return variable_name(variable)
        case node:
            return variable_name(node)


def _stated_reference(code: str) -> str | None:
    """Return the reference that the code spells out, as C(g, contr.treatment("b")) does."""
    tree = parse(code)
    for node in ast.walk(tree) if tree else ():
        match node:
            case (
                ast.Call(func=ast.Attribute(attr="treatment"), args=[ast.Constant(level)])
                | ast.Call(
                    func=ast.Attribute(attr="treatment"),
                    keywords=[ast.keyword(value=ast.Constant(level))],
                )
            ):
                return level_label(level)
    return None


def _level_in(part: str) -> str | None:
    """Return the level that a suffix names: "b" for "[T.b]", and "2" for "[2.0]"."""
    opening = CONTRAST if part.startswith(CONTRAST) else "["
    level = part.removeprefix(opening).removesuffix("]").removesuffix(" 00:00:00")
    whole = level.removesuffix(".0")
    if whole.lstrip("-").isdigit():
        return whole
    return level_label(level) if part else None


def _factor(code: str, part: str) -> Factor | None:
    """Read one factor of a column's name, or return None if no formula would write it."""
    is_contrast = part.startswith(CONTRAST)
    is_variable = code.isidentifier() and (is_contrast or not part)
    if not (is_variable or is_call(code)):
        return None
    level = _level_in(part)
    reference = _stated_reference(code) if is_contrast else None
    if is_contrast and level == "True":
        reference = "False"
    is_categorical = is_contrast or (bool(part) and code.startswith("C("))
    return Factor(code, is_call(code), part, level, reference, is_categorical)


def column_named(name: str) -> Column:
    """Read a name such as "C(g)[T.b]:np.log(x)". One that no formula would give stays whole."""
    if name in INTERCEPT_NAMES:
        return Column.plain(name)
    factors = []
    for code, part in _pieces(name):
        factor = _factor(code, part)
        if factor is None:
            return Column.plain(name)
        factors.append(factor)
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
