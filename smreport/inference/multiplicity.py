"""Several coefficients at once: joint tests, and p-values adjusted for their number."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import special
from statsmodels.stats.multitest import multipletests

from smreport.core.basis import wald
from smreport.core.capabilities import require
from smreport.core.fit import Fit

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


def joint_tests(fit: Fit) -> Iterator[dict[str, float]]:
    """For each equation, by column: the Wald p-value of its term, if that has several columns."""
    predictor = require(fit.predictor, "joint")()
    linears = (own for own in predictor.mean.linears if own.columns)
    equations = (block for block in fit.blocks if block.role != "extras")
    for block, (params, _, _) in zip(equations, linears, strict=False):
        groups: dict[str, list[int]] = {}
        for place, term in enumerate(block.structure):
            groups.setdefault(term.group, []).append(place)
        found, covariance = dict[str, float](), predictor.covariance[params, params]
        for places in (places for places in groups.values() if len(places) > 1):
            df, estimate = len(places), block.estimate[places]
            if block.diverging is None or not block.diverging[places].any():
                chi2 = wald(estimate[None], covariance[np.ix_(places, places)], np.empty((df, 0)))
                p_value = (
                    special.chdtrc(df, chi2)
                    if block.df is None
                    else special.fdtrc(df, block.df, chi2 / df)
                )
                found |= {block.structure[place].name: float(p_value) for place in places}
        yield found
