"""The terms behind pyfixest's columns, with the level that each factor was fitted against."""

from collections.abc import Mapping, Sequence
from typing import Any

from smreport.adapters.statsmodels.formula import read_terms
from smreport.errors import listed
from smreport.formula.column_names import (
    CONTRAST,
    coded_variable,
    column_named,
    contrasted_levels,
)
from smreport.formula.rows import column_names
from smreport.formula.terms import Column, Factor, level_label

_LEVELS_KEY = "__contrasts_"  # i() keeps the levels of `year` under "__contrasts_year__"


def _levels_in_i(spec: Any, term: Any) -> dict[str, list[Any]]:
    """Return the levels of each variable that a term expands with i()."""
    levels = {}
    for factor in term.factors:
        _, state = spec.encoder_state.get(factor.expr, (None, {}))
        for key, coding in state.items():
            if key.startswith(_LEVELS_KEY):
                levels[key.removeprefix(_LEVELS_KEY).removesuffix("__")] = coding["levels"]
    return levels


def _i_column(name: str, levels: Mapping[str, Sequence[Any]]) -> Column:
    """Read a name that i() wrote, such as "year::1981:x". A level may itself hold a colon."""
    factors = []
    rest = f":{name}:"
    for variable, candidates in levels.items():
        matching = [level for level in candidates if f":{variable}::{level}:" in rest]
        if not matching:
            continue
        level = max(matching, key=lambda level: len(str(level)))
        rest = rest.replace(f":{variable}::{level}:", ":", 1)
        code = f"C({variable})" if variable.isidentifier() else f"C(`{variable}`)"
        part = f"{CONTRAST}{level}]"
        factors.append(Factor(code, True, part, level_label(level), is_categorical=True))
    if rest != ":":
        factors += column_named(rest[1:-1]).factors
    return Column(name, tuple(factors))


def _i_columns(names: Sequence[str], levels: Mapping[str, Sequence[Any]]) -> list[Column]:
    """Read the columns of one i() term. A variable's reference is its level that has none."""
    columns = [_i_column(name, levels) for name in names]
    for code, with_columns in contrasted_levels(columns).items():
        variable = coded_variable(code)
        if variable is not None and variable in levels:
            omitted = [
                each for each in map(level_label, levels[variable]) if each not in with_columns
            ]
            columns = _rebased(columns, code, None, listed(omitted) or None)
    return columns


def _rebased(
    columns: Sequence[Column], code: str, old: str | None, new: str | None
) -> list[Column]:
    """Give a factor another reference, in each column that has it with the `old` one."""

    def rebased(factor: Factor) -> Factor:
        if (factor.code, factor.reference) == (code, old):
            return factor._replace(reference=new)
        return factor

    return [column._replace(factors=tuple(map(rebased, column.factors))) for column in columns]


def _as_coded(result: Any, names: Sequence[str]) -> list[Column]:
    """Return the columns with the references that the formula's coding chose."""
    spec = result.model.model_spec["second_stage"].rhs
    by_name = {column.name: column for column in read_terms(names, spec, None, None).columns}
    for term, _, term_names in spec.structure:
        levels = _levels_in_i(spec, term)
        if levels:
            by_name |= {column.name: column for column in _i_columns(term_names, levels)}
    return [by_name[name]._replace(position=0) for name in names]  # in pyfixest's order


def _contrasts(columns: Sequence[Column]) -> dict[tuple[str, str], set[str]]:
    """Return the levels that have columns, by their factor's code and reference."""
    levels: dict[tuple[str, str], set[str]] = {}
    for column in columns:
        for factor in column.factors:
            if factor.reference is not None and factor.level is not None:
                levels.setdefault((factor.code, factor.reference), set()).add(factor.level)
    return levels


def _levels_with_rows(code: str, data: Any) -> set[str] | None:
    """Return the levels that a factor has in the fitted rows, or None if they are not known."""
    variable = coded_variable(code)
    if variable not in column_names(data):
        return None
    return set(map(level_label, data[variable].unique().tolist()))


def read_columns(result: Any, data: Any) -> tuple[list[Column], list[Column]]:
    """Return the columns that have estimates, and those that pyfixest dropped as collinear.

    If a factor's reference has no rows, pyfixest drops another level's column, and that level is
    the real reference. Without the data, it can be named only as one of the two.
    """
    names = result.collinearity.coefnames
    columns = _as_coded(result, [*names, *result.collinearity.dropped_coef_names])
    estimated = columns[: len(names)]
    dropped = columns[len(names) :]
    estimated_levels = _contrasts(estimated)
    for (code, reference), levels in _contrasts(dropped).items():
        kept = estimated_levels.get((code, reference), set())
        lost = levels - kept
        if not (kept and lost):
            continue
        present = _levels_with_rows(code, data)
        if present is None:
            baseline = [reference, *sorted(lost)]
        elif present <= kept | lost:
            baseline = sorted(lost & present)
        else:
            continue
        dropped = [column for column in dropped if not _is_at(column, code, baseline)]
        estimated = _rebased(estimated, code, reference, listed(baseline))
        dropped = _rebased(dropped, code, reference, listed(baseline))
    return estimated, dropped


def _is_at(column: Column, code: str, baseline: Sequence[str]) -> bool:
    """Say whether a column stands for the one level that is a factor's baseline."""
    return any(factor.code == code and [factor.level] == baseline for factor in column.factors)
