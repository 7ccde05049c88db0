"""Average marginal effects from get_margeff, where that gives the right answer."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from smreport.adapters.quiet import quietly
from smreport.adapters.source import Source
from smreport.core.arrays import floats
from smreport.core.coefficients import Coefficients
from smreport.core.glm import Glm
from smreport.core.terms import Term
from smreport.errors import UnsupportedModelError, listed


def _in_several_columns(terms: Sequence[Term]) -> list[str]:
    """Variables that enter through an interaction, a polynomial or a spline."""
    places = defaultdict(set)
    for term in terms:
        for factor in term.factors:
            place = term.name if re.match(r"(poly|bs|cr|cc|te)\(", factor.code) else term.group
            names = re.findall(r"(?<![\w.'\"])[^\W\d]\w*(?![\w.(='\"])", factor.code)
            for name in names[:1] if factor.level else names if factor.is_expression else []:
                places[name].add(place)
    return [name for name, found in places.items() if len(found) > 1]


def margins(source: Source, glm: Glm, effects: Coefficients) -> Coefficients:
    cause = None
    if repeated := _in_several_columns(source.terms):
        cause = f"takes each column for a variable, and {listed(repeated)} enters several columns"
    elif effects.aliased is not None or effects.diverging is not None:
        cause = "needs every coefficient to be identified and finite"
    elif not glm.is_least_squares and not (glm.offset is None and glm.sample.weights is None):
        cause = "ignores weights, trials, offsets and exposure"
    if cause:
        raise UnsupportedModelError(
            f"Marginal effects would be wrong here: statsmodels' get_margeff {cause}. "
            "Report coefficients or ratios for this model."
        )
    varying = np.flatnonzero(np.ptp(floats(source.matrix), axis=0))
    terms = [source.terms[column] for column in varying]
    if glm.is_least_squares:
        estimate, std_error = effects.estimate[varying], effects.std_error[varying]
        return replace(effects, terms=terms, estimate=estimate, std_error=std_error)
    with quietly():
        found = source.raw.get_margeff(at="overall")
    return Coefficients(terms, found.margeff, found.margeff_se)
