"""Turns a formula engine's records into Terms.

A column's name joins a suffix to the code of each of its factors: in "g[T.b]:x", g has the suffix
"[T.b]" and x has none.
"""

from collections.abc import Container, Iterator, Sequence
from typing import Any

import numpy as np

from smreport.adapters.statsmodels.engines import Layout, layout_of
from smreport.errors import listed
from smreport.formula.rows import column_names
from smreport.formula.terms import Column, Expression, Factor, Terms, level_label

_NO_SPACES_OR_QUOTES = str.maketrans("", "", " \t\n'\"`")
_PRIVATE_USE = 0xF0000  # the first of Unicode's characters that no formula has
_MOST_FACTORS = 16  # in one term


def read_terms(names: Sequence[str], spec: Any, formula: str | None, frame: Any) -> Terms:
    """Make a Column of each column's name. Names that no formula made stay as they are."""
    if spec is None:
        return Terms([Column.plain(name) for name in names])
    layout = layout_of(spec)
    by_name = {column.name: column for column in _columns(layout, formula or "", set(names))}
    columns = [by_name.get(name) or Column.plain(name) for name in names]
    return Terms(columns, layout.expressions, column_names(frame))


def _columns(layout: Layout, formula: str, used: Container[str]) -> Iterator[Column]:
    positions = _positions(formula, [codes for codes, _ in layout.terms])
    for (codes, names), position in zip(layout.terms, positions, strict=True):
        if not codes or tuple(names) == codes:  # the intercept, or one number for each row
            factors = tuple(Factor(code, code not in layout.looked_up) for code in codes)
            yield Column(names[0], factors, position)
        else:
            used_names = [name for name in names if name in used]
            yield from _term_columns(codes, used_names, position, layout)


def _term_columns(
    codes: tuple[str, ...], names: Sequence[str], position: int, layout: Layout
) -> Iterator[Column]:
    """Yield the columns of one term.

    `g:h` can have columns in which g takes no part. Each such subterm codes its factors in its own
    way, so each has its own reference levels.
    """
    suffixes = {name: _suffixes(name, codes, layout) for name in names}
    subterms: dict[tuple[str, ...], list[str]] = {}
    for name in names:
        if suffixes[name]:
            subterms.setdefault(tuple(suffixes[name]), []).append(name)
    for subterm, members in subterms.items():
        by_code = {}
        for code in subterm:
            by_code[code] = _factors(code, [suffixes[name][code] for name in members], layout)
        for name in members:
            factors = tuple(by_code[code][suffix] for code, suffix in suffixes[name].items())
            yield Column(name, factors, position, codes)


def _suffixes(name: str, codes: Sequence[str], layout: Layout) -> dict[str, str]:
    """Return the suffix of each factor in a column's name, or nothing if it cannot be read."""
    suffixes = {}
    unread = name
    for code in codes:
        if not unread.startswith(code):
            continue
        suffix = _leading_suffix(unread.removeprefix(code), layout.expressions[code])
        if suffix is not None:
            suffixes[code] = suffix
            unread = unread.removeprefix(code + suffix).removeprefix(":")
    return {} if unread else suffixes


def _leading_suffix(text: str, expression: Expression) -> str | None:
    """Return the factor's suffix at the start of `text`. A level may itself hold a colon."""
    pieces = text.split(":")
    for count in range(1, len(pieces) + 1):
        suffix = ":".join(pieces[:count])
        if _is_suffix(suffix, expression):
            return suffix
    return None


def _is_suffix(text: str, expression: Expression) -> bool:
    if expression.coding is not None:
        return text in expression.coding
    return not text or (text.startswith("[") and text.endswith("]"))


def _factors(code: str, suffixes: Sequence[str], layout: Layout) -> dict[str, Factor]:
    """Return a Factor for each suffix. The levels that no dummy stands for are the reference."""
    expression = layout.expressions[code]
    levels = expression.levels
    labels = {suffix: _unbracketed(suffix) for suffix in suffixes}
    reference = None
    if levels is not None and expression.coding is not None:
        contrasts = np.array([expression.coding[suffix] for suffix in labels])
        are_dummies = np.isin(contrasts, (0, 1)).all() and (contrasts.sum(axis=1) == 1).all()
        if are_dummies:
            places = zip(labels, contrasts.argmax(axis=1), strict=True)
            labels = {suffix: level_label(levels[place]) for suffix, place in places}
            omitted = np.flatnonzero(~contrasts.any(axis=0)).tolist()
            reference = listed(level_label(levels[place]) for place in omitted) or None
    is_computed = code not in layout.looked_up
    is_categorical = levels is not None
    return {
        suffix: Factor(code, is_computed, suffix, label or None, reference, is_categorical)
        for suffix, label in labels.items()
    }


def _unbracketed(suffix: str) -> str:
    """Turn "[0]" into "0", and a polynomial contrast's ".Linear" into "Linear"."""
    return suffix[1:-1] if suffix.startswith("[") else suffix.lstrip(".")


def _positions(formula: str, terms: Sequence[Sequence[str]]) -> list[int]:
    """Return keys that sort the terms as they were written, which neither engine records.

    Each factor's code is first replaced by one character. Terms that end at the same place sort by
    their number of factors, so `a * b` gives a, b and a:b.
    """
    text = formula.rpartition("~")[2].translate(_NO_SPACES_OR_QUOTES)
    codes = sorted({code for term in terms for code in term}, key=len, reverse=True)
    symbols = {code: chr(_PRIVATE_USE + number) for number, code in enumerate(codes)}
    for code in codes:  # longest first, so that x is not found inside log(x)
        text = text.replace(code.translate(_NO_SPACES_OR_QUOTES), symbols[code])
    text = text.replace("*", ":")
    ends = [_end_of_term([symbols[code] for code in term], text) for term in terms]
    return [end * _MOST_FACTORS + len(term) for end, term in zip(ends, terms, strict=True)]


def _end_of_term(symbols: Sequence[str], text: str) -> int:
    """Return where a term ends in the text or, if it is only implied, where its last factor is."""
    if not symbols:  # the intercept
        return -1
    written = ":".join(symbols)
    if written in text:
        return text.find(written) + len(written) - 1
    return max(text.find(symbol) if symbol in text else len(text) for symbol in symbols)
