"""Each model's predictions for rows that its refit did not see."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack

import numpy as np

from smreport.core.arrays import Array, Index
from smreport.core.capabilities import require
from smreport.core.fit import Fit
from smreport.core.folds import Folds, LeastSquaresFolds
from smreport.errors import DataError, OptionError, UnsupportedModelError
from smreport.validation.progress import progress
from smreport.validation.splits import MOST_REFITS, Split

MOST_ROWS_REFITTED = 2e8
TASKS = 16  # for each model; every task carries a copy of the data to its worker


class NotValidated(UnsupportedModelError, DataError):
    def __init__(self, name: str, reason: str) -> None:
        super().__init__(name, reason)
        self.name, self.reason = name, reason

    def __str__(self) -> str:
        return f"Model {self.name!r}: {self.reason}"


def _predict(refitter: Folds, splits: Sequence[Split]) -> list[Array | None]:
    with np.errstate(all="ignore"):
        return [refitter.predict(*split) for split in splits]


def folds_of(name: str, fit: Fit, splits: Sequence[Split] | None) -> Folds:
    """Refuses at once what cannot be done, or not in reasonable time."""
    try:
        refitter = require(fit.refitter, "Cross-validation")().folds(fit)
    except UnsupportedModelError as error:
        raise NotValidated(name, str(error)) from None
    rows = len(fit.sample.observed)
    refits = rows if splits is None else len(splits)
    too_many = refits > MOST_REFITS or refits * rows > MOST_ROWS_REFITTED
    if too_many and not isinstance(refitter, LeastSquaresFolds):
        raise OptionError(
            f"Model {name!r} would need {refits:,} refits of {rows:,} rows. The limit is "
            f"{MOST_REFITS:,} refits, and {MOST_ROWS_REFITTED:,.0f} rows over all of them. "
            "Use folds=10, which gives much the same answer."
        )
    return refitter


def out_of_fold(
    refitter: Folds,
    fit: Fit,
    splits: Sequence[Split] | None,
    executor: Executor | None,
    name: str,
) -> tuple[Array, int]:
    """Predictions in the order of the splits' test rows, and how many refits failed."""
    p = fit.sample
    rows = len(p.observed)
    if splits is None:
        if isinstance(refitter, LeastSquaresFolds):
            return refitter.leave_one_out(), 0
        splits = [Split(row, row) for row in np.arange(rows)[:, None]]
    with ExitStack() as cleanup:
        results: Iterator[Array | None]
        if executor is None or isinstance(refitter, LeastSquaresFolds):
            results = (_predict(refitter, [split])[0] for split in splits)
        else:
            step = -(-len(splits) // TASKS)
            futures = [
                executor.submit(_predict, refitter, splits[start : start + step])
                for start in range(0, len(splits), step)
            ]
            for future in futures:
                cleanup.callback(future.cancel)  # so that an interruption frees the workers
            results = (result for future in futures for result in future.result())
        predicted = list(progress(results, len(splits), f"Refitting {name}"))
    columns = (
        p.probabilities.shape[1:]
        if p.outcome == "categorical" and p.probabilities is not None
        else ()
    )
    filled = [
        np.full((len(split.test), *columns), np.nan) if result is None else result
        for split, result in zip(splits, predicted, strict=True)
    ]
    return np.concatenate(filled), sum(result is None for result in predicted)


def reordered(splits: Sequence[Split], order: Index) -> list[Split]:
    return [Split(order[split.held], order[split.test]) for split in splits]
