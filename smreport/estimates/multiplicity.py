"""Several coefficients at once: joint tests, and p-values adjusted for their number."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import special
from statsmodels.stats.multitest import multipletests

from smreport.estimates.dispersion import ignored_dispersion
from smreport.metrics import evidence
from smreport.model.capabilities import require
from smreport.model.coefficients import Coefficients
from smreport.model.fit import Fit
from smreport.numerics.arrays import Array, Matrix
from smreport.numerics.basis import wald

# For each of our names: statsmodels' and the one in print.
ADJUSTMENTS = {
    "holm": ("holm", "Holm"),
    "bonferroni": ("bonferroni", "Bonferroni"),
    "sidak": ("sidak", "Šidák"),
    "hochberg": ("simes-hochberg", "Hochberg"),
    "hommel": ("hommel", "Hommel"),
    "fdr_bh": ("fdr_bh", "Benjamini–Hochberg"),
    "fdr_by": ("fdr_by", "Benjamini–Yekutieli"),
}


def adjusted(p_values: Sequence[float], method: str) -> list[float]:
    return list(multipletests(p_values, method=ADJUSTMENTS[method][0])[1])


class JointTest(NamedTuple):
    p_value: float = math.nan
    reliable: bool = True


def _p_value(fit: Fit, chi2: float, df: int, df_resid: float | None) -> float:
    if dispersion := ignored_dispersion(fit):
        chi2, df_resid = chi2 / dispersion, fit.df_resid
    if df_resid is None:
        return float(special.chdtrc(df, chi2))
    return float(special.fdtrc(df, df_resid, chi2 / df))


def _equations(fit: Fit) -> Iterator[tuple[Coefficients, Array, Matrix]]:
    """Each one's coefficients, with their covariance and their columns."""
    blocks = [block for block in fit.blocks if block.role != "extras"]
    if fit.design and not fit.predictor and len(blocks) == 1:
        names = {term.name for term in fit.design.terms().columns}
        own = blocks[0].only([term.name in names for term in blocks[0].structure])
        yield own, fit.design.slopes().covariance, fit.design.within
        return
    predictor = require(fit.predictor, "joint")()
    linears = (own for own in predictor.mean.linears if own.columns)
    for block, (params, columns, _) in zip(blocks, linears, strict=False):
        yield block, predictor.covariance[params, params], predictor.matrix[:, columns]


def joint_tests(fit: Fit) -> Iterator[dict[str, JointTest]]:
    """For each equation, by column: the Wald test of its term, if that has several columns."""
    for block, covariance, matrix in _equations(fit):
        groups, found = dict[str, list[int]](), dict[str, JointTest]()
        for place, term in enumerate(block.structure):
            groups.setdefault(term.term_name, []).append(place)
        for places in (places for places in groups.values() if len(places) > 1):
            df, estimate = len(places), block.estimate[places]
            if block.diverging is None or not block.diverging[places].any():
                chi2 = wald(estimate[None], covariance[np.ix_(places, places)], np.empty((df, 0)))
                reliable = evidence.bears_wald_test(fit, matrix, places)
                test = JointTest(_p_value(fit, chi2, df, block.df), reliable)
                found |= {block.structure[place].name: test for place in places}
        yield found
