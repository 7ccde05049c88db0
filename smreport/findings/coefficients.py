"""The entries of a coefficient table: a fit's estimates on the scale that was asked for."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from smreport.estimates.estimates import Estimates, coefficients
from smreport.estimates.inference import infer
from smreport.estimates.margins import marginal_effects
from smreport.estimates.references import against_observed_levels
from smreport.estimates.restrictions import term_tests, type_two_test
from smreport.estimates.standardizing import standardized
from smreport.estimates.wald import Method, WaldTest
from smreport.formula.rows import column_names
from smreport.formula.terms import Column, Terms
from smreport.model.absorption import Absorption
from smreport.model.fit import Fit
from smreport.model.parameters import Ratio, Role
from smreport.numerics.arrays import Array, floats, is_binary

ROLES = ("main", "other", "extras")


@dataclass(frozen=True)
class Scale:
    """The options of a table that change or add to one model's numbers."""

    exponentiate: bool = False
    standardize: bool = False
    marginal_effects: bool = False
    beta: bool = False
    joint: bool = False


class JointTest(NamedTuple):
    """The result of testing all the columns of one formula term."""

    p_value: float = math.nan
    method: Method = Method.OWN


class Entry(NamedTuple):
    """One model's numbers in one row of a table. `ratio` is set if they are exponentiated."""

    term: Column
    estimate: float
    std_error: float
    statistic: float
    p_value: float
    lower: float
    upper: float
    df: float
    method: Method
    aliased: bool
    diverging: bool
    ratio: Ratio | str | None
    beta: float = math.nan
    joint: JointTest = JointTest()
    fmi: float = math.nan
    is_basis: bool = False  # it stands for all of a spline's columns, and has only their joint test


@dataclass(frozen=True)
class EquationEntries:
    title: str
    role: Role
    ratio: Ratio | str | None
    uses_t: bool
    entries: Sequence[Entry]


class ModelEntries(NamedTuple):
    equations: list[EquationEntries]
    refitted: bool  # to standardise it


def _entries(estimates: Estimates, scale: Scale, level: float) -> list[Entry]:
    inference = infer(estimates, level)
    ratio = estimates.meaning.ratio if scale.exponentiate else None
    if ratio:
        inference = inference.exponentiated()
    columns = [values.tolist() for values in inference[:-1]]
    columns += [inference.methods, estimates.aliased.tolist(), estimates.diverging.tolist()]
    ratios = [ratio] * len(estimates.labels)
    entries = list(map(Entry, estimates.labels, *columns, ratios, strict=True))
    between = estimates.fit.parameters.between
    if between is not None and estimates.places is not None:
        shares = (between.diagonal()[estimates.places] / estimates.std_errors**2).tolist()
        entries = [entry._replace(fmi=fmi) for entry, fmi in zip(entries, shares, strict=True)]
    return sorted(entries, key=lambda entry: entry.term.position)


def _with_betas(entries: list[Entry], slopes: Estimates) -> list[Entry]:
    betas = {
        label.name: float(value)
        for label, value, aliased in zip(slopes.labels, slopes.values, slopes.aliased, strict=True)
        if not aliased
    }
    return [entry._replace(beta=betas.get(entry.term.name, math.nan)) for entry in entries]


def _with_joint_tests(entries: list[Entry], tests: dict[str, WaldTest]) -> list[Entry]:
    results = {name: JointTest(test.p_value, test.method) for name, test in tests.items()}
    return [e._replace(joint=results.get(e.term.term_name, JointTest())) for e in entries]


def _basis_entry(entry: Entry, test: WaldTest) -> Entry:
    """Return the one entry of a spline's term, from any of its own."""
    factors = tuple(factor._replace(part="", level=None) for factor in entry.term.factors)
    return Entry(
        term=entry.term._replace(name=entry.term.term_name, factors=factors),
        estimate=math.nan,
        std_error=math.nan,
        statistic=math.nan,
        p_value=math.nan,
        lower=math.nan,
        upper=math.nan,
        df=math.nan,
        aliased=False,
        diverging=False,
        ratio=entry.ratio,
        method=Method.OWN,
        joint=JointTest(test.p_value, test.method),
        is_basis=True,
    )


def _with_bases_joined(entries: list[Entry], fitted: Estimates) -> list[Entry]:
    """Give each spline one entry, with its joint test. A basis column's ratio means nothing."""
    last_entries = {entry.term.term_name: entry for entry in entries if entry.term.has_basis}
    if not last_entries:
        return entries
    terms = Terms(fitted.labels).by_name
    joined = {}
    for name, entry in last_entries.items():
        test = type_two_test(fitted, terms[name], terms.values())
        if test and test.p_value >= 0:
            joined[name] = _basis_entry(entry, test)
    remaining = []
    for entry in entries:
        name = entry.term.term_name
        if name not in joined:
            remaining.append(entry)
        elif entry is last_entries[name]:
            remaining.append(joined[name])
    return remaining


def entries_of(fit: Fit, scale: Scale, level: float) -> ModelEntries:
    """Return a model's entries, with its main equation first and its extra parameters last."""
    as_fitted = shown = list(map(against_observed_levels, coefficients(fit)))
    slopes: list[Estimates] = []
    refitted = False
    if scale.beta or (scale.standardize and not scale.marginal_effects):
        slopes, refitted = standardized(fit)
    if scale.marginal_effects:
        shown = list(map(against_observed_levels, marginal_effects(fit)))
    elif scale.standardize:
        shown = slopes

    # Standardised slopes and joint tests pair up, in order, with the equations that are tested.
    betas = iter(slopes if scale.beta else ())
    tested = iter([each for each in as_fitted if each.meaning.role != "extras"])
    uses_t = fit.parameters.df is not None
    equations = []
    for estimates in shown:
        entries = _entries(estimates, scale, level)
        meaning = estimates.meaning
        if meaning.role != "extras":
            if (beta := next(betas, None)) is not None:
                entries = _with_betas(entries, beta)
            if (equation := next(tested, None)) is not None:
                if scale.joint:
                    entries = _with_joint_tests(entries, term_tests(equation))
                if scale.exponentiate and meaning.ratio:
                    entries = _with_bases_joined(entries, equation)
        ratio = meaning.ratio if scale.exponentiate else None
        equations.append(EquationEntries(meaning.title, meaning.role, ratio, uses_t, entries))
    equations.sort(key=lambda equation: ROLES.index(equation.role))
    return ModelEntries(equations, refitted)


def _values_of(fit: Fit, column: Column) -> Array | None:
    """Return a main equation's column on the fitted rows, if the fit keeps it in any form."""
    main = fit.parameters.main
    if fit.predictor:
        columns, matrix = fit.predictor().terms.columns, fit.predictor().matrix
    elif fit.design:
        columns, matrix = fit.design.terms().columns, fit.design.matrix()
    elif main and main.matrix and not fit.find(Absorption):
        columns, matrix = main.columns, main.matrix()
    elif column.name in column_names(fit.used.frame):
        return floats(fit.used.column(column.name, "A variable"))
    else:
        return None
    names = [other.name for other in columns]
    return floats(matrix[:, names.index(column.name)]) if column.name in names else None


def is_indicator(fit: Fit, column: Column, *, if_unknown: bool = True) -> bool:
    """Say whether a coefficient is that of a factor's level, or of a column of zeros and ones.

    With no values to look at, the user's word stands by default.
    """
    if any(factor.is_categorical for factor in column.factors):
        return True
    values = _values_of(fit, column)
    if values is None:
        return if_unknown and not (fit.predictor or fit.design)
    return is_binary(values)
