"""Refits one model on each split, and predicts the rows that the refit did not see."""

import math
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from smreport.comparison.sets import Member
from smreport.errors import DataError, OptionError, UnsupportedModelError
from smreport.likelihoods.glm_folds import LeastSquaresFolds
from smreport.metrics import Metric
from smreport.model.capabilities import Absent, require
from smreport.model.folds import Folds, Split
from smreport.model.predictions import Predictions
from smreport.numerics.arrays import Array, Index, Mask, is_whole, pick
from smreport.validation.forecasts import Completion
from smreport.validation.progress import in_batches
from smreport.validation.splits import MOST_REFITS

MOST_ROWS_REFITTED = 2e8
TASKS = 16  # for each model; every task carries a copy of the data to its worker


class OutOfFold(NamedTuple):
    """These are predictions for test rows. Densities and deviances are None unless wanted."""

    predicted: Array  # the mean, or each category's probability
    log_density: Array | None = None
    unit_deviance: Array | None = None

    def take(self, rows: Index | Mask | slice) -> OutOfFold:
        return OutOfFold(
            self.predicted[rows], pick(self.log_density, rows), pick(self.unit_deviance, rows)
        )


def is_predicted(predicted: Array) -> Mask:
    """Say which rows have a prediction, whether that is a mean or several probabilities."""
    return np.asarray(np.isfinite(predicted.reshape(len(predicted), -1)).all(axis=1))


class NotValidated(UnsupportedModelError, DataError):
    """One model cannot be cross-validated. A comparison goes on with the others."""

    def __init__(self, name: str, reason: str) -> None:
        super().__init__(name, reason)
        self.name = name
        self.reason = reason

    def __str__(self) -> str:
        return f"Model {self.name!r}: {self.reason}"


def require_folds(member: Member) -> None:
    """Refuse a model that cannot be refitted, or cannot predict."""
    for needed in (member.as_fitted.predictions, member.as_fitted.refitter):
        if isinstance(needed, Absent):
            raise NotValidated(member.name, needed.refusal("Cross-validation"))


@dataclass(frozen=True, eq=False)
class Forecaster:
    """This makes one model's out-of-fold predictions. It pickles, so an executor can run it."""

    folds: Folds
    sample: Predictions
    completion: Completion

    @classmethod
    def of(cls, member: Member, metrics: Sequence[Metric], refits: int) -> Forecaster:
        """Prepare so many refits. Refuse at once what cannot be done in reasonable time."""
        fit = member.as_fitted
        rows = len(fit.required_predictions.observed)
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

    def out_of_fold(
        self, splits: Sequence[Split] | None, executor: Executor | None, name: str
    ) -> tuple[OutOfFold, int]:
        """Return the predictions for each split's test rows in turn, and how many refits failed.

        With no splits, it leaves out each observation: one copy, where a row stands for several.
        """
        sample = self.sample
        if splits is None:
            size = len(sample.observed)
            has_copies = sample.frequency is not None and is_whole(sample.frequency)
            # In a long sample, one row hardly changes what the training residuals say.
            can_use_all_rows = size > MOST_REFITS or not self.completion.needs_training
            if isinstance(self.folds, LeastSquaresFolds) and can_use_all_rows:
                predicted = self.folds.leave_one_out(copy=has_copies)
                return self._completed(sample.predicting(predicted), training=sample), 0
            copies = np.ones(1) if has_copies else None
            splits = [Split(row, row, copies) for row in np.arange(size)[:, None]]

        if isinstance(self.folds, LeastSquaresFolds):
            executor = None  # sending the data to a worker would take longer than the work
        task_size = math.ceil(len(splits) / TASKS)
        results = in_batches(self._predict_batch, splits, task_size, executor, f"Refitting {name}")
        return self._joined(splits, results), results.count(None)

    def _completed(self, test: Predictions, training: Predictions) -> OutOfFold:
        completed = self.completion(test, training)
        return OutOfFold(completed.predicted, completed.log_density, completed.unit_deviance)

    def _predict_batch(self, splits: Sequence[Split]) -> list[OutOfFold | None]:
        """Predict each split's test rows, with None where the refit fails."""
        predict = self._predict
        if self.completion.needs_training:
            predict = self._predict_with_training
        with np.errstate(all="ignore"):  # a worker does not inherit the verb's setting
            return [predict(split) for split in splits]

    def _predict(self, split: Split) -> OutOfFold | None:
        forecast = self.folds.predict(split)
        if forecast is None:
            return None
        if self.completion.family is None:
            return OutOfFold(forecast.mean, forecast.log_density)
        test = self.sample.take(split.test).predicting(forecast.mean)
        if forecast.log_density is not None:
            test = replace(test, log_density=forecast.log_density)
        return self._completed(test, training=test)  # it makes no use of the training rows

    def _predict_with_training(self, split: Split) -> OutOfFold | None:
        """Predict every row, as the training residuals are needed to complete the test rows."""
        size = len(self.sample.observed)
        forecast = self.folds.predict(split._replace(test=np.arange(size)))
        if forecast is None:
            return None
        all_rows = replace(self.sample.predicting(forecast.mean), log_density=forecast.log_density)
        frequency = split.left(self.sample.frequency, size)
        is_training = (frequency > 0) & np.isfinite(forecast.mean)
        training = replace(all_rows, frequency=frequency).take(is_training)
        return self._completed(all_rows.take(split.test), training)

    def _joined(self, splits: Sequence[Split], results: Sequence[OutOfFold | None]) -> OutOfFold:
        """Join the splits' predictions end to end, with NaN for the rows of a failed refit."""
        ends = np.cumsum([len(split.test) for split in splits])
        count = ends[-1]
        shape = [count]
        if self.sample.outcome == "categorical" and self.sample.probabilities is not None:
            shape.append(self.sample.probabilities.shape[1])
        joined = OutOfFold(np.full(shape, np.nan))
        example = next((result for result in results if result is not None), joined)
        if example.log_density is not None:
            joined = joined._replace(log_density=np.full(count, np.nan))
        if example.unit_deviance is not None:
            joined = joined._replace(unit_deviance=np.full(count, np.nan))

        for split, end, result in zip(splits, ends, results, strict=True):
            if result is None:
                continue
            for whole, part in zip(joined, result, strict=True):
                if whole is not None:
                    whole[end - len(split.test) : end] = part
        return joined
