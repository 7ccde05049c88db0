"""Presents a search's best model as a Fit whose cross-validation repeats the search."""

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
from smreport.selection.recoding import Coded
from smreport.selection.search import Search, check_searchable
from smreport.selection.space import Space


@dataclass(frozen=True, eq=False)
class _SearchInEachFold:
    """This predicts test rows from the best model for the training rows. It pickles."""

    refitter: Refitter
    space: Space
    key: str
    matrix: Array  # the full model's columns, and then those of any second equation
    offset: Array | None
    observed: Array
    frequency: Array | None

    def _best_fit(self, split: Split) -> tuple[Fit, Coded] | None:
        """Search the training rows. Return None, which counts as a failed fold, if that fails."""
        frequency = split.left(self.frequency, len(self.matrix))
        training = self.refitter.on_rows(
            np.flatnonzero(frequency), None if split.copies is None else frequency
        )
        columns = self.space.columns
        try:
            full = training.on_columns(columns, np.eye(len(columns)))
            check_searchable(full)
            search = Search(full, self.space, self.key, within=0)
            coded = self.space.coded(search.subsets[0])
            return training.on_columns(coded.columns, coded.weights), coded
        except UnsoundFitError:
            return None

    def predict(self, split: Split) -> Forecast | None:
        chosen = self._best_fit(split)
        if chosen is None:
            return None
        best, coded = chosen
        if not (best.flaws.converged and best.predictor):
            return None
        predictor = best.predictor()
        test_rows = self.matrix[split.test]
        second_equation = test_rows[:, len(self.space.columns) :]  # it keeps all its columns
        matrix = np.hstack([coded.matrix(test_rows), second_equation])
        offset = pick(self.offset, split.test)

        mean = predictor.mean(predictor.params, matrix, offset)
        if matrix.size:
            mean[~Basis(floats(predictor.matrix)).estimable(matrix)] = np.nan
        if predictor.density is None:
            return Forecast(mean)
        observed = self.observed[split.test]
        return Forecast(mean, predictor.density.at(observed, predictor.params, matrix, offset))


@dataclass(frozen=True, eq=False)
class _FoldsOnly:
    """This Refitter gives folds, and refuses everything else."""

    searches: _SearchInEachFold

    def folds(self, fit: Fit) -> Folds:
        return self.searches

    def refit(self, *_: Any, **__: Any) -> Any:
        raise UnsupportedModelError(
            "A search's result cannot be refitted on other rows or terms, as that might choose "
            "another model. Search again on those, or pass its .refit()."
        )

    on_rows = on_columns = refit


def chosen_fit(search: Search) -> Fit:
    """Return the best model, marked as having been chosen from its own data."""
    predictions = search.full.required_predictions
    predictor = require(search.full.predictor, "select")()

    def refitter() -> Refitter:
        searches = _SearchInEachFold(
            refitter=search.refitter,
            space=search.space,
            key=search.key,
            matrix=floats(predictor.matrix),
            offset=predictor.offset,
            observed=predictions.observed,
            frequency=predictions.frequency,
        )
        return _FoldsOnly(searches)

    best = search.fit(search.subsets[0])
    best = best.with_extra(Searched()).noting(Note(Topic.CHOSEN_BY_SEARCH))
    return replace(best, refitter=refitter)
