"""Fox and Monette's generalised variance inflation factor, by formula term."""

from typing import NamedTuple

import numpy as np

from smreport.core.capabilities import require
from smreport.core.fit import Fit


class Inflation(NamedTuple):
    term: str
    vif: float
    df: int
    vif_per_df: float  # GVIF^(1/df): comparable between terms, and the VIF itself for one column


def inflation(fit: Fit) -> list[Inflation]:
    """How much less room each term's columns take up once the other terms are partialled out."""
    assert fit.design
    basis, terms = require(fit.residuals, "diagnose")().basis, fit.design.terms().columns
    if not terms:
        return []
    columns = basis.coordinates / basis.norms
    constant = basis.effects(np.ones(len(basis.matrix)))
    aliased, kept = basis.aliased, np.ones(len(terms), bool)
    if fit.design.has_constant():
        # Centre the columns, and drop one of those that add up to the constant.
        kept[np.abs(basis.transform @ constant * basis.norms).argmax()] = False
        columns = columns - np.outer(constant, constant @ columns) / (constant @ constant)
    inverse = np.zeros_like(columns.T)
    sizes = np.linalg.norm(columns[:, kept], axis=0)
    columns[:, kept] /= np.where(sizes > 0, sizes, 1)
    inverse[kept] = np.linalg.pinv(columns[:, kept], 1e-12)

    groups: dict[str, list[int]] = {}
    for place in sorted(map(int, np.flatnonzero(kept)), key=lambda place: terms[place].position):
        groups.setdefault(terms[place].group, []).append(place)
    found = []
    for name, places in groups.items():
        own, dual = columns[:, places], inverse[places]
        log_vif = np.linalg.slogdet(own.T @ own)[1] + np.linalg.slogdet(dual @ dual.T)[1]
        log_vif = np.inf if aliased[places].any() else log_vif
        found.append(
            Inflation(
                name, float(np.exp(log_vif)), len(places), float(np.exp(log_vif / len(places)))
            )
        )
    return found
