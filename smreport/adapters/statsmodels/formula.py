"""Turns a formula engine's records into Terms."""

from collections.abc import Container, Iterator, Sequence
from typing import Any

import numpy as np

from smreport.adapters.statsmodels.engines import Layout, layout_of
from smreport.errors import listed
from smreport.formula.rows import column_names
from smreport.formula.terms import Column, Expression, Factor, Terms, level_label

_UNSPACED = str.maketrans("", "", " \t\n'\"`")


def _is_part(suffix: str, expression: Expression) -> bool:
    if expression.coding is not None:
        return suffix in expression.coding
    return not suffix or (suffix[0], suffix[-1]) == ("[", "]")


def _split(name: str, codes: Sequence[str], layout: Layout) -> dict[str, str]:
    """Each factor's part in a column name: "g[T.b]:x" has "[T.b]" of g, and "" of x.

    A level may hold a colon, and `g:h` has columns in which g takes no part.
    """
    parts = {}
    for code in codes:
        if name.startswith(code):
            ends = (end for end in range(len(code), len(name) + 1) if name[end : end + 1] in ":")
            for end in ends:
                if _is_part(name[len(code) : end], layout.expressions[code]):
                    parts[code], name = name[len(code) : end], name[end + 1 :]
                    break
    return {} if name else parts


def _factors(code: str, parts: Sequence[str], layout: Layout) -> dict[str, Factor]:
    """By part. The levels that no column stands for are the reference."""
    _, _, levels, coding = layout.expressions[code]
    labels = {part: part[1:-1] if part[:1] == "[" else part.lstrip(".") for part in parts}
    reference = None
    if levels is not None and coding is not None:
        columns = np.array([coding[part] for part in labels])
        if np.isin(columns, (0, 1)).all() and (columns.sum(axis=1) == 1).all():
            places = zip(labels, columns.argmax(axis=1), strict=True)
            labels = {part: level_label(levels[place]) for part, place in places}
            omitted = np.flatnonzero(~columns.any(axis=0)).tolist()
            reference = listed(level_label(levels[place]) for place in omitted) or None
    computed, categorical = code not in layout.looked_up, levels is not None
    return {
        part: Factor(code, computed, part, label or None, reference, categorical)
        for part, label in labels.items()
    }


def _positions(formula: str, terms: Sequence[Sequence[str]]) -> list[int]:
    """Where each term was written. Both engines move factors ahead of numeric variables."""
    text = formula.rpartition("~")[2].translate(_UNSPACED)
    codes = sorted({code for term in terms for code in term}, key=len, reverse=True)
    marks = {code: chr(0xF0000 + number) for number, code in enumerate(codes)}
    for code in codes:  # longest first, so that x is not found inside log(x)
        text = text.replace(code.translate(_UNSPACED), marks[code])
    text = text.replace("*", ":")

    def position(term: Sequence[str]) -> int:
        if not term:
            return -1
        written = ":".join(marks[code] for code in term)
        if written in text:
            return text.find(written) + len(written) - 1
        return max(text.find(marks[code]) % (len(text) + 1) for code in term)

    return [position(term) * 16 + len(term) for term in terms]


def _columns(layout: Layout, formula: str, used: Container[str]) -> Iterator[Column]:
    positions = _positions(formula, [codes for codes, _ in layout.terms])
    for (codes, names), position in zip(layout.terms, positions, strict=True):
        if not codes or tuple(names) == codes:  # the intercept, or one number for each row
            factors = tuple(Factor(code, code not in layout.looked_up) for code in codes)
            yield Column(names[0], factors, position)
            continue
        alike: dict[tuple[str, ...], dict[str, dict[str, str]]] = {}
        for name in names:
            if name in used and (parts := _split(name, codes, layout)):
                alike.setdefault(tuple(parts), {})[name] = parts
        for present, columns in alike.items():
            found = {c: _factors(c, [p[c] for p in columns.values()], layout) for c in present}
            for name, parts in columns.items():
                yield Column(name, tuple(found[c][parts[c]] for c in present), position, codes)


def read_terms(names: Sequence[str], spec: Any, formula: str | None, frame: Any) -> Terms:
    """A Column for each column name. Names that no formula made stay as they are."""
    if spec is None:
        return Terms([Column.plain(name) for name in names])
    layout = layout_of(spec)
    found = {term.name: term for term in _columns(layout, formula or "", set(names))}
    columns = [found.get(name) or Column.plain(name) for name in names]
    return Terms(columns, layout.expressions, column_names(frame))
