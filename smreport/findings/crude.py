"""Each variable alone, on the rows that the adjusted model used."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from smreport.comparison.sets import by_response
from smreport.errors import OptionError, UnsupportedModelError
from smreport.findings.coefficients import EquationEntries, Scale, entries_of
from smreport.formula.terms import Column
from smreport.model.capabilities import require
from smreport.model.fit import Fit
from smreport.model.predictor import Predictor
from smreport.numerics.arrays import Array, floats, is_binary, times
from smreport.numerics.basis import Basis


class Count(NamedTuple):
    events: float
    trials: float


class Crude(NamedTuple):
    """`fits` are by a variable's code; `counts` by column, or by term for its reference."""

    blocks: list[EquationEntries]
    fits: dict[str, Fit]
    counts: dict[tuple[str, bool], Count]


def _variables(predictor: Predictor) -> list[list[int]]:
    """Each one's columns: its levels, powers or splines, but no interaction."""
    terms, places = predictor.main_terms, dict[frozenset[str], list[int]]()
    for place, term in enumerate(terms.columns):
        if len(term.factors) == 1 and len(term.written) < 2:
            code = term.factors[0].code
            places.setdefault(frozenset(terms.variables[code] or [code]), []).append(place)
    return list(places.values())


def _alone(fit: Fit, predictor: Predictor, places: list[int]) -> Fit:
    if any(term.factors for term in predictor.terms.columns[predictor.main :]):
        raise UnsupportedModelError(
            "crude does not apply to a model whose second equation has predictors, as those would "
            "still adjust it. Fit the unadjusted models yourself."
        )
    columns = [predictor.terms.columns[place] for place in places]
    matrix, ones = floats(predictor.matrix[:, places]), np.ones(len(predictor.matrix))
    if not (predictor.implies_constant or Basis(matrix).spans(ones)):
        columns, matrix = [Column.plain("Intercept"), *columns], np.column_stack([ones, matrix])
    design = replace(predictor.terms, columns=columns), matrix
    return require(fit.refitter, "crude")().refit(fit, design=design)


def _counts(
    fit: Fit, predictor: Predictor, places: list[int]
) -> Iterator[tuple[tuple[str, bool], Count]]:
    p, columns = fit.observations, floats(predictor.matrix[:, places])
    if not (p.is_binary and all(map(is_binary, columns.T)) and columns.sum(axis=1).max() <= 1):
        return
    copies = times(p.frequency, p.trials)

    def count(rows: Array) -> Count:
        trials = rows if copies is None else rows * copies
        return Count(round(float(trials @ p.observed), 6), float(trials.sum()))

    terms = [predictor.terms.columns[place] for place in places]
    yield (terms[0].term_name, True), count(1 - columns.sum(axis=1))
    yield from (((t.name, False), count(rows)) for t, rows in zip(terms, columns.T, strict=True))


def crude(fits: Mapping[str, Fit], shown: Collection[str], scale: Scale, level: float) -> Crude:
    """Of the variables that have a column among those `shown`, from the first model with each."""
    kinds = {(fit.estimator, fit.errors) for fit in fits.values()}
    if len(kinds) > 1 or len(by_response(fits, transforms=False)) > 1:
        raise OptionError(
            "crude needs models with the same rows, response, estimator and kind of standard "
            "error. Pass common_sample=True if only the rows differ, or make a table for each."
        )
    found, blocks, done = Crude([], {}, {}), dict[object, EquationEntries](), set[str]()
    for fit in fits.values():
        predictor = require(fit.predictor, "crude")()
        for places in _variables(predictor):
            terms = [predictor.terms.columns[place] for place in places]
            names = {term.name for term in terms}
            if names.isdisjoint(shown) or not names.isdisjoint(done):
                continue
            done |= names
            alone = found.fits[terms[0].factors[0].code] = _alone(fit, predictor, places)
            found.counts.update(_counts(fit, predictor, places))
            for block in entries_of(alone, scale, level).equations:
                if block.role != "extras" and (own := [e for e in block.entries if e.term.factors]):
                    before = blocks.get((block.role, block.title), replace(block, entries=[]))
                    blocks[block.role, block.title] = replace(
                        before, entries=[*before.entries, *own]
                    )
    return found._replace(blocks=list(blocks.values()))
