"""Each model's predictions for rows that its refit did not see."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace

import numpy as np

from smreport.comparison.sets import Member
from smreport.errors import DataError, OptionError, UnsupportedModelError
from smreport.likelihoods.glm_folds import LeastSquaresFolds
from smreport.metrics import Metric
from smreport.model.capabilities import Absent, require
from smreport.model.folds import Folds, Split
from smreport.model.predictions import Predictions
from smreport.numerics.arrays import Array, floats, is_whole
from smreport.validation.forecasts import Completion
from smreport.validation.progress import in_batches
from smreport.validation.splits import MOST_REFITS

MOST_ROWS_REFITTED = 2e8
TASKS = 16  # for each model; every task carries a copy of the data to its worker

# The mean or probabilities; and each row's log density and deviance, where they are wanted.
FrameColumns = tuple[Array, Array | None, Array | None]


class NotValidated(UnsupportedModelError, DataError):
    def __init__(self, name: str, reason: str) -> None:
        super().__init__(name, reason)
        self.name, self.reason = name, reason

    def __str__(self) -> str:
        return f"Model {self.name!r}: {self.reason}"


def require_folds(member: Member) -> None:
    for needed in (member.as_fitted.predictions, member.as_fitted.refitter):
        if isinstance(needed, Absent):
            raise NotValidated(member.name, needed.refusal("Cross-validation"))


@dataclass(frozen=True, eq=False)
class Forecaster:
    """It pickles, so that an executor can run it."""

    folds: Folds
    sample: Predictions
    completion: Completion

    @classmethod
    def of(cls, member: Member, metrics: Sequence[Metric], refits: int) -> Forecaster:
        """Refuses at once what cannot be done, or not in reasonable time."""
        fit, rows = member.as_fitted, len(member.fit.required_predictions.observed)
        try:
            folds = require(fit.refitter, "Cross-validation")().folds(fit)
        except UnsupportedModelError as error:
            raise NotValidated(member.name, str(error)) from None
        too_many = refits > MOST_REFITS or refits * rows > MOST_ROWS_REFITTED
        if too_many and not isinstance(folds, LeastSquaresFolds):
            raise OptionError(
                f"Model {member.name!r} would need {refits:,} refits of {rows:,} rows. The "
                f"limit is {MOST_REFITS:,} refits, and {MOST_ROWS_REFITTED:,.0f} rows over all "
                "of them. Use folds=10, which gives much the same answer."
            )
        return cls(folds, fit.required_predictions, Completion.of(member, metrics))

    def _completed(self, test: Predictions, training: Predictions) -> FrameColumns:
        found = self.completion(test, training)
        return found.predicted, found.log_density, found.unit_deviance

    def _predict(self, split: Split) -> FrameColumns | None:
        p, every = self.sample, self.completion.needs_training
        forecast = self.folds.predict(
            split._replace(test=np.arange(len(p.observed))) if every else split
        )
        if forecast is None or not (every or self.completion.family):
            return forecast and (*forecast, None)
        if not every:
            test = p.take(split.test).predicting(forecast.mean)
            if forecast.log_density is not None:
                test = replace(test, log_density=forecast.log_density)
            return self._completed(test, test)
        whole = replace(p.predicting(forecast.mean), log_density=forecast.log_density)
        left = split.left(p.frequency, len(p.observed))
        training = replace(whole, frequency=left).take((left > 0) & np.isfinite(forecast.mean))
        return self._completed(whole.take(split.test), training)

    def predict(self, splits: Sequence[Split]) -> list[FrameColumns | None]:
        with np.errstate(all="ignore"):
            return [self._predict(split) for split in splits]

    def run(
        self, splits: Sequence[Split], executor: Executor | None, name: str
    ) -> list[FrameColumns | None]:
        executor = None if isinstance(self.folds, LeastSquaresFolds) else executor
        return in_batches(
            self.predict, splits, -(-len(splits) // TASKS), executor, f"Refitting {name}"
        )

    def out_of_fold(
        self, splits: Sequence[Split] | None, executor: Executor | None, name: str
    ) -> tuple[FrameColumns, int]:
        """In the order of the splits' test rows; and how many refits failed."""
        p, size = self.sample, len(self.sample.observed)
        if splits is None:
            one = None if p.frequency is None or not is_whole(p.frequency) else np.ones(1)
            # In a long sample, one row hardly changes what the training residuals say.
            is_quick = size > MOST_REFITS or not self.completion.needs_training
            if isinstance(self.folds, LeastSquaresFolds) and is_quick:
                predicted = self.folds.leave_one_out(copy=one is not None)
                return self._completed(p.predicting(predicted), p), 0
            splits = [Split(row, row, one) for row in np.arange(size)[:, None]]
        results = self.run(splits, executor, name)
        shape = (
            p.probabilities.shape[1:]
            if p.probabilities is not None and p.outcome == "categorical"
            else ()
        )

        def joined(place: int, shape: tuple[int, ...] = ()) -> Array:
            parts = [
                np.full((len(split.test), *shape), np.nan) if result is None else result[place]
                for split, result in zip(splits, results, strict=True)
            ]
            return np.concatenate([floats(part) for part in parts])

        first = next(filter(None, results), (None, None, None))
        density, deviance = (None if first[place] is None else joined(place) for place in (1, 2))
        return (joined(0, shape), density, deviance), results.count(None)
