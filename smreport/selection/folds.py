"""The best model as a Fit whose cross-validation repeats the search."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from smreport.errors import UnsoundFitError, UnsupportedModelError
from smreport.model.capabilities import Searched, require
from smreport.model.fit import Fit, Refitter
from smreport.model.folds import Folds, Forecast, Split
from smreport.model.notes import Note, Topic
from smreport.numerics.arrays import Array, floats, pick
from smreport.numerics.basis import Basis
from smreport.selection.search import Search, criterion_for
from smreport.selection.space import Space


@dataclass(frozen=True, eq=False)
class _Searches:
    """It pickles. `matrix` has the full model's columns, and then those of any second equation."""

    refitter: Refitter
    space: Space
    key: str
    matrix: Array
    offset: Array | None
    observed: Array
    frequency: Array | None

    def _chosen(self, split: Split) -> Fit | None:
        left, everything = split.left(self.frequency, len(self.matrix)), self.space.columns
        training = self.refitter.on_rows(
            np.flatnonzero(left), None if split.copies is None else left
        )
        try:
            full = training.on_columns(everything, np.ones(len(everything), bool))
            best = Search(full, self.space, criterion_for(full, self.key), 0).subsets[0]
            return training.on_columns(everything, self.space.spread(best))
        except UnsoundFitError:
            return None  # reported as a fold that failed

    def predict(self, split: Split) -> Forecast | None:
        if not ((chosen := self._chosen(split)) and chosen.flaws.converged and chosen.predictor):
            return None
        predictor, offset = chosen.predictor(), pick(self.offset, split.test)
        own, size = set(predictor.main_terms.columns), len(self.space.columns)
        used = [at >= size or self.space.columns[at] in own for at in range(self.matrix.shape[1])]
        matrix = self.matrix[split.test][:, used]
        mean = predictor.mean(predictor.params, matrix, offset)
        if any(used):
            mean[~Basis(floats(predictor.matrix)).estimable(matrix)] = np.nan
        if predictor.density is None:
            return Forecast(mean)
        observed = self.observed[split.test]
        return Forecast(mean, predictor.density.at(observed, predictor.params, matrix, offset))


@dataclass(frozen=True, eq=False)
class _Researcher:
    """A Refitter that gives folds and nothing else."""

    searches: _Searches

    def folds(self, fit: Fit) -> Folds:
        return self.searches

    def refit(self, *_: Any, **__: Any) -> Any:
        raise UnsupportedModelError(
            "A search's result cannot be refitted on other rows or terms, as that might choose "
            "another model. Search again on those, or pass its .refit()."
        )

    on_rows = on_columns = refit


def chosen_fit(search: Search) -> Fit:
    best, p = search.fit(search.subsets[0]), search.full.required_predictions
    whole = require(search.full.predictor, "select")()

    def refitter() -> Refitter:
        rows = floats(whole.matrix), whole.offset, p.observed, p.frequency
        return _Researcher(_Searches(search.refitter, search.space, search.key, *rows))

    return replace(
        best.with_extra(Searched()).noting(Note(Topic.CHOSEN_BY_SEARCH)), refitter=refitter
    )
