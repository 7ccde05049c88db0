"""Fox and Monette's (1992) generalised variance inflation factor, by variable."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from smreport.diagnostics.check import (
    Cause,
    CheckResult,
    Variant,
    Verdict,
    check,
    not_run,
    without_level,
)
from smreport.formula.terms import Factor, Terms
from smreport.metrics.increments import fixed_effects
from smreport.model import thresholds
from smreport.model.absorption import Absorption
from smreport.model.fit import Fit
from smreport.model.residuals import Residuals
from smreport.numerics.arrays import Array, floats
from smreport.numerics.basis import RANK_TOLERANCE, Basis

_SWEPT_AWAY = 1e-9  # the squared length of a constant that absorbed effects have removed
_ROUNDING = 1e-10  # the length that is left of a unit column which the fixed effects span


class Inflation(NamedTuple):
    factor: Factor
    vif: float
    df: int
    vif_per_df: float  # GVIF^(1/df): comparable between variables, and the VIF for one column


def _columns_by_variable(terms: Terms, indices: list[int]) -> dict[Factor, list[int]]:
    """Give each variable its columns, and those of the variables that it interacts with.

    Powers and products are collinear with their parts by construction, which harms nothing.
    """
    in_model_alone = {names[0] for names in terms.variables.values() if len(names) == 1}

    def variables_of(factor: Factor) -> Sequence[str]:
        # A mix with a variable that the model lacks, such as a ratio, is a predictor in itself.
        names = terms.variables.get(factor.code)
        return names if names and in_model_alone.issuperset(names) else [factor.code]

    in_column: dict[int, set[str]] = {}
    linked: dict[str, set[str]] = {}  # to each variable, by any chain of interactions
    forms: dict[str, dict[str, Factor]] = {}  # in which each variable enters, by their code
    for index in indices:
        column = terms.columns[index]
        names = set()
        for factor in column.factors or (Factor(column.name),):
            for name in variables_of(factor):
                names.add(name)
                forms.setdefault(name, {})[factor.code] = without_level(factor)
        in_column[index] = names
        group = names.union(*(linked.get(name, ()) for name in names))
        linked |= dict.fromkeys(group, group)

    by_variable = {}
    for name, factors in forms.items():
        first, *others = factors.values()
        label = Factor(name) if others else first
        by_variable[label] = [index for index in indices if in_column[index] <= linked[name]]
    return by_variable


def _centred_columns(basis: Basis, constant: Array | None) -> tuple[Array, list[int]]:
    """Return centred unit-length columns in the basis's coordinates, and those to keep.

    Centring makes one column redundant: the intercept, or one of the dummies that add up to it.
    """
    columns = basis.coordinates / basis.norms
    kept = list(range(columns.shape[1]))
    if constant is not None and constant @ constant > _SWEPT_AWAY:
        parts_of_constant = basis.transform @ constant * basis.norms
        kept.remove(int(np.abs(parts_of_constant).argmax()))
        columns = columns - np.outer(constant, constant @ columns) / (constant @ constant)
    lengths = np.linalg.norm(columns, axis=0)
    return columns / np.where(lengths > 0, lengths, 1), kept


def _net_of(columns: Array, effects: list[int]) -> Array:
    """Partial some of the columns out of them all, and restore their unit length."""
    dummies = columns[:, effects]
    net = columns - dummies @ (np.linalg.pinv(dummies, _ROUNDING) @ columns)
    lengths = np.linalg.norm(net, axis=0)
    return floats(net / np.where(lengths > _ROUNDING, lengths, np.inf))


def _log_gram_determinant(vectors: Array) -> float:
    return float(np.linalg.slogdet(vectors @ vectors.T).logabsdet)


def inflation(fit: Fit, residuals: Residuals) -> list[Inflation]:
    """Return each variable's GVIF.

    It is det(R₁₁) · det((R⁻¹)₁₁), where R is the correlation matrix of the columns and 1 marks
    the variable's own. The dummies of fixed effects are partialled out first, as if absorbed.
    """
    basis = residuals.basis
    if not fit.design or basis is None:
        return []
    terms = fit.design.terms()
    if not terms.columns:
        return []
    constant = None
    if fit.design.has_constant():
        ones = np.ones((len(basis.matrix), 1))
        constant = basis.effects(floats(residuals.swept(ones))[:, 0])
    columns, kept = _centred_columns(basis, constant)
    if effects := fixed_effects(fit, declared=(), predictors=()):
        dummies = {place for name in effects for place in terms.by_name[name].places}
        columns = _net_of(columns, [index for index in kept if index in dummies])
        kept = [index for index in kept if index not in dummies]
    inverse = np.zeros_like(columns.T)
    inverse[kept] = np.linalg.pinv(columns[:, kept], RANK_TOLERANCE)

    kept.sort(key=lambda index: terms.columns[index].position)
    inflations = []
    for factor, indices in _columns_by_variable(terms, kept).items():
        log_vif = np.inf
        if not basis.aliased[indices].any():
            log_vif = _log_gram_determinant(columns.T[indices])
            log_vif += _log_gram_determinant(inverse[indices])
        df = len(indices)
        inflations.append(
            Inflation(factor, float(np.exp(log_vif)), df, float(np.exp(log_vif / df)))
        )
    return inflations


@check(
    "Collinearity",
    "The largest variance inflation factor. A variable's levels, powers and interactions are taken "
    "together, as GVIF^(1/df), net of any fixed effects.",
    lambda _, residuals: residuals.basis is not None,
    on=Residuals,
)
def collinearity(fit: Fit, residuals: Residuals) -> CheckResult:
    variables = inflation(fit, residuals)
    if len(variables) < 2:
        return not_run(Cause.ONE_PREDICTOR)
    largest = max(variable.vif_per_df for variable in variables)
    high = [(variable.factor,) for variable in variables if variable.vif_per_df >= thresholds.VIF]
    verdict = Verdict.PROBLEM if high else Verdict.OK
    variant = Variant.USUAL
    if fit.find(Absorption) or fixed_effects(fit, declared=(), predictors=()):
        variant = Variant.NET_OF_EFFECTS
    return CheckResult(verdict, largest, effect=largest, values={"terms": high}, variant=variant)
