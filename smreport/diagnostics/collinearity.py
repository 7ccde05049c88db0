"""Fox and Monette's generalised variance inflation factor, by variable."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from smreport.diagnostics.check import Cause, CheckResult, Verdict, check, not_run
from smreport.formula.terms import Factor, Terms
from smreport.model import thresholds
from smreport.model.fit import Fit
from smreport.model.residuals import Residuals
from smreport.numerics.arrays import floats
from smreport.residuals.glm import GlmResiduals
from smreport.residuals.scores import ScoreResiduals


class Inflation(NamedTuple):
    factor: Factor
    vif: float
    df: int
    vif_per_df: float  # GVIF^(1/df): comparable between variables, and the VIF for one column


def _related(terms: Terms, places: list[int]) -> dict[Factor, list[int]]:
    """For each variable, its columns and those of the variables that it interacts with.

    Powers and products are collinear with their parts by construction, which harms nothing.
    """
    sets: dict[str, set[str]] = {}
    codes: dict[str, dict[str, Factor]] = {}
    own = {}
    alone = {names[0] for names in terms.variables.values() if len(names) == 1}

    def made_of(factor: Factor) -> Sequence[str]:
        """A mix with a variable that the model lacks, such as a ratio, is a predictor in itself."""
        names = terms.variables.get(factor.code)
        return names if names and alone.issuperset(names) else [factor.code]

    for place in places:
        factors = terms.columns[place].factors or (Factor(terms.columns[place].name),)
        names = own[place] = {name for factor in factors for name in made_of(factor)}
        merged = names.union(*(sets.get(name, ()) for name in names))
        sets |= dict.fromkeys(merged, merged)
        for factor in factors:
            for name in made_of(factor):
                codes.setdefault(name, {})[factor.code] = Factor(*factor[:2])
    return {
        next(iter(uses.values())) if len(uses) == 1 else Factor(name): [
            p for p in places if own[p] <= sets[name]
        ]
        for name, uses in codes.items()
    }


def inflation(fit: Fit, residuals: Residuals) -> list[Inflation]:
    """How much less room each variable's columns take up once the others are partialled out."""
    if not (fit.design and isinstance(residuals, GlmResiduals | ScoreResiduals)):
        return []
    basis, terms = residuals.basis, fit.design.terms()
    if not terms.columns:
        return []
    columns = basis.coordinates / basis.norms
    ones = np.ones((len(basis.matrix), 1))
    constant = basis.effects(floats(residuals.swept(ones))[:, 0])
    aliased, kept = basis.aliased, np.ones(len(terms.columns), bool)
    if fit.design.has_constant() and constant @ constant > 1e-9:  # unless it was swept away
        # Centre the columns, and drop one of those that add up to the constant.
        kept[np.abs(basis.transform @ constant * basis.norms).argmax()] = False
        columns = columns - np.outer(constant, constant @ columns) / (constant @ constant)
    inverse = np.zeros_like(columns.T)
    sizes = np.linalg.norm(columns[:, kept], axis=0)
    columns[:, kept] /= np.where(sizes > 0, sizes, 1)
    inverse[kept] = np.linalg.pinv(columns[:, kept], 1e-12)

    ordered = sorted(np.flatnonzero(kept).tolist(), key=lambda place: terms.columns[place].position)
    found = []
    for factor, places in _related(terms, ordered).items():
        own, dual = columns[:, places], inverse[places]
        log_vif = np.linalg.slogdet(own.T @ own)[1] + np.linalg.slogdet(dual @ dual.T)[1]
        log_vif = np.inf if aliased[places].any() else log_vif
        per_df = float(np.exp(log_vif / len(places)))
        found.append(Inflation(factor, float(np.exp(log_vif)), len(places), per_df))
    return found


@check(
    "Collinearity",
    "The largest variance inflation factor. A variable's levels, powers and interactions are taken "
    "together, as GVIF^(1/df).",
    on=(GlmResiduals, ScoreResiduals),
)
def collinearity(fit: Fit, residuals: Residuals) -> CheckResult:
    variables = inflation(fit, residuals)
    if len(variables) < 2:
        return not_run(Cause.ONE_PREDICTOR)
    worst = max(variable.vif_per_df for variable in variables)
    high = [(v.factor,) for v in variables if v.vif_per_df >= thresholds.VIF]
    return CheckResult(
        Verdict.PROBLEM if high else Verdict.OK, worst, effect=worst, values={"terms": high}
    )
